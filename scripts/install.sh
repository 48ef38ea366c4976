# Shared by the other scripts: installs only what is missing. Source it from the root.

say() { printf '%s\n' "$*" >&2; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

listed_packages() { sed 's/#.*//' "$@"; }

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian or Ubuntu. Install the equivalents of these yourself: $*"
        return
    fi
    local missing=() package
    for package in "$@"; do
        [[ "$(dpkg-query -W -f '${Status}' "$package" 2>/dev/null)" == *"ok installed"* ]] ||
            missing+=("$package")
    done
    [ ${#missing[@]} = 0 ] && return
    say "Deskcraft needs these system packages: ${missing[*]}"
    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            say "There is no sudo here. As root, run:"
            say "  apt-get install --no-install-recommends ${missing[*]}"
            exit 1
        fi
        say "Installing them with 'sudo apt-get install', which may ask for your password."
    fi
    as_root apt-get update -qq >&2 || say "Some package lists could not be updated. Going on."
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

install_runtime_packages() {
    # shellcheck disable=SC2046
    install_packages redis-server bubblewrap $(listed_packages vmcontrol/guest/packages.txt) "$@"
    install_proxy
}

# Each desktop gets a Squid of its own. The package would also start one for the whole system.
install_proxy() {
    PATH="$PATH:/usr/sbin" command -v squid >/dev/null && return
    if [ -d /run/systemd/system ] && { [ "$(id -u)" = 0 ] || command -v sudo >/dev/null; }; then
        say "Masking squid.service, so that installing Squid starts no system service."
        as_root systemctl mask --quiet squid.service
    fi
    install_packages squid
}

install_image_packages() {
    # shellcheck disable=SC2046
    install_runtime_packages $(listed_packages vmcontrol/images/packages.txt) "$@"
}

install_vm_packages() {
    # shellcheck disable=SC2046
    install_image_packages $(listed_packages vmcontrol/backends/libvirt/packages.txt) "$@"
}

find_python() {
    local python
    for python in python3 python3.13 python3.12 python3.11; do
        if "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

make_venv() {
    .venv/bin/python -m pip --version >/dev/null 2>&1 && return
    find_python >/dev/null || install_packages python3 python3-venv
    find_python >/dev/null || install_packages python3.11 python3.11-venv
    local python
    python=$(find_python) || { say "Deskcraft needs Python 3.11 or later, with venv."; exit 1; }
    "$python" -m venv --clear .venv
}

# install_python REQUIREMENTS_FILE [PIP_OPTION]...
install_python() {
    make_venv
    local stamp=".venv/$1.installed" wanted
    wanted=$({ pwd -P; cat pyproject.toml requirements*.txt; } | sha256sum)
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    say "Installing Python packages into .venv…"
    .venv/bin/python -m pip install -q --disable-pip-version-check -r "$@" >&2
    .venv/bin/python -m pip install -q --disable-pip-version-check --no-deps -e . >&2
    echo "$wanted" >"$stamp"
}

# Apart from .venv, as a lab would keep them. Needs .venv.
install_trainers() {
    local folder=~/.cache/deskcraft-tests/training
    cmp -s requirements-training.txt "$folder/installed.txt" && return
    say "Installing PyTorch and TRL into $folder…"
    .venv/bin/python -m venv "$folder"
    "$folder/bin/python" -m pip install -q --disable-pip-version-check \
        -r requirements-training.txt >&2
    cp requirements-training.txt "$folder/installed.txt"
}

# A snap cannot run in a sandbox.
chromium_is_a_snap() { grep -qsE '^ID="?ubuntu' /etc/os-release; }

studio_list() {
    .venv/bin/python -c 'import sys, tomllib; print(*tomllib.load(sys.stdin.buffer)[sys.argv[1]])' \
        "$1" <vmcontrol/images/recipes/studio.toml
}

# The Python packages go to a folder that only desktops have on their path. Needs .venv.
install_studio() {
    local folder=/usr/local/lib/desktop-python wanted draft
    wanted=$(studio_list packages)
    if chromium_is_a_snap; then wanted=${wanted/ chromium / }; fi
    # shellcheck disable=SC2086
    install_packages $wanted
    wanted=$(studio_list python)
    [ "$(cat "$folder/.installed" 2>/dev/null)" = "$wanted" ] && return
    say "Installing Python packages for desktops into $folder…"
    draft=$(mktemp -d)
    # shellcheck disable=SC2086
    .venv/bin/python -m pip install -q --disable-pip-version-check --no-deps --no-compile \
        --target "$draft" $wanted >&2
    echo "$wanted" >"$draft/.installed"
    as_root rm -rf "$folder"
    as_root cp -r "$draft" "$folder"
    as_root chmod -R a+rX "$folder"
    rm -rf "$draft"
}

# install_from_conda_forge PACKAGE PROGRAM, for what Debian lacks. Needs .venv.
install_from_conda_forge() {
    command -v "$2" >/dev/null || [ -x ".venv/bin/$2" ] && return
    command -v micromamba >/dev/null || { say "Install $2, or micromamba to fetch it."; exit 1; }
    micromamba create -q -y -p "$PWD/.venv/$1" -c conda-forge "$1" >&2
    ln -sf "../$1/bin/$2" .venv/bin/
}
