import struct

from vmcontrol.backends.libvirt import savefile


def save_file(xml):
    lengths = (len(xml) + 8, 1, 0, len(xml) + 1)
    return struct.pack("=16s5I56x", b"LibvirtQemudSave", 2, *lengths) + xml + b"\0cookie\0stream"


def test_saved_memory_is_served_as_a_private_file_that_can_be_read_twice(tmp_path):
    (source := tmp_path / "saved").write_bytes(save_file(b"<old/>"))
    with savefile.served_as(source, copy := tmp_path / "copy", "<another/>"):
        assert copy.stat().st_mode == 0o100600
        assert copy.read_bytes() == copy.read_bytes() == save_file(b"<another/>")
    assert list(tmp_path.iterdir()) == [source]
