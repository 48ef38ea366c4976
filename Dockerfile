FROM debian:bookworm-slim

# apt's lists stay in the image: `deskcraft image build` finds its mirrors in them.
COPY vmcontrol/guest/packages.txt /tmp/desktop.txt
COPY vmcontrol/images/packages.txt /tmp/images.txt
COPY vmcontrol/backends/libvirt/packages.txt /tmp/vms.txt
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bubblewrap ca-certificates git python3-venv squid \
        $(cat /tmp/desktop.txt /tmp/images.txt /tmp/vms.txt) \
    && apt-get clean

WORKDIR /src
COPY requirements*.txt ./
RUN python3 -m venv /opt/deskcraft \
    && /opt/deskcraft/bin/pip install --no-cache-dir -r requirements-vms.txt
COPY . .
RUN /opt/deskcraft/bin/pip install --no-cache-dir -c requirements-dev.txt ".[postgres]"

RUN useradd --create-home deskcraft && install -d -m 700 -o deskcraft /data
USER deskcraft
WORKDIR /data
ENV PATH=/opt/deskcraft/bin:$PATH DESKCRAFT_HOME=/data
EXPOSE 8000
CMD ["deskcraft", "serve", "web", "--host", "0.0.0.0"]
