"""`load` and `save`."""

import gzip
import io
from pathlib import Path

import pytest

from fastproto import DecodeError, EncodeError, config, records
from fastproto.schemas.tensorflow import NodeDef
from tests.support import run_python
from tests.support.schemas import Needy

NODE = NodeDef(name="é", input=["a"], attr={"n": {"i": 2**60}})


def write(files):
    for name, content in files.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize(
    "name", ["a.pbtxt", "a.json", "a.jsonl", "a.yml", "a.pb", "a.config", "a.cfg.gz", "a.tfrecord", "a.delimited.zz"]
)
def test_what_is_saved_loads(name):
    if name.endswith("yml"):
        pytest.importorskip("ruamel.yaml")
    config.save(NODE, Path(name))
    assert config.load(NodeDef, name) == config.load(NodeDef, name, Path(name)) == NODE


def test_a_config_is_written_as_text_and_read_by_content():
    config.save(NodeDef(op="A"), "a.config")
    assert Path("a.config").read_bytes() == b'op: "A"\n'
    write(
        {
            "b.config": '{"name": "b"}',
            "c.cfg": b"\x22\x01c",
            "d": gzip.compress(b"input: 'd'"),
            "e.cfg": "",
            "f.cfg": "op: 'A' # \x1b[0m",
        }
    )
    loaded = config.load(NodeDef, "a.config", "b.config", "c.cfg", "d", "e.cfg", "f.cfg")
    assert loaded == NodeDef(op="A", name="b", device="c", input=["d"])


def test_files_in_order_then_overrides():
    write({"1.pbtxt": "name: 'a' op: 'A' input: 'x'", "2.pbtxt": "name: '' input: 'y'".encode("utf-16")})
    assert config.load(NodeDef, "*.pbtxt", overrides=["op=B"]) == NodeDef(op="B", input=["y"])
    assert config.load(NodeDef, "2.pbtxt", "1.pbtxt", lists="append") == NodeDef(name="a", op="A", input=["y", "x"])
    assert config.load(NodeDef, io.BytesIO(b"\x0a\x01a"), format="binary") == config.load(NodeDef, overrides="name=a")


def test_a_url():
    pytest.importorskip("fsspec")
    config.save(NodeDef(op="A"), "memory://configs/a.json")
    with config.edit(NodeDef, "memory://configs/a.json") as node:
        node.name = "n"
    assert config.load(NodeDef, "memory://configs/a.json") == NodeDef(name="n", op="A")


def test_a_fault_names_its_file_and_place():
    write(
        {"good.pbtxt": "op: 'A'", "bad.pbtxt": "op: 'B'\n  nmae: 'x'", "cut.pbtxt.gz": gzip.compress(b"op: 'A'")[:-5]}
    )
    with pytest.raises(DecodeError, match=r"^bad\.pbtxt: .*did you mean 'name'\? at 2:3"):
        config.load(NodeDef, "good.pbtxt", "bad.pbtxt")
    with pytest.raises(DecodeError, match=r"^cut\.pbtxt\.gz: truncated"):
        config.load(NodeDef, "cut.pbtxt.gz")
    with pytest.raises(FileNotFoundError):
        config.load(NodeDef, "good.pbtxt", "absent.pbtxt")
    records.write("two.tfrecord", [NODE, NODE])
    with pytest.raises(DecodeError, match="one message, and this file has 2"):
        config.load(NodeDef, "two.tfrecord")
    with pytest.raises(TypeError, match="message class"):
        config.load(NODE, "good.pbtxt")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    write({"a.pb": b"old"})
    with pytest.raises(EncodeError, match="required"):
        config.save(Needy(), "a.pb")
    with pytest.raises(ValueError, match=r"cannot tell the format for a\.xyz"):
        config.save(NODE, "a.xyz")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a.pb": b"old"}


def test_unknown_fields_are_not_lost_in_silence():
    with pytest.warns(UserWarning, match="unknown fields, which text leaves out"):
        config.save(NodeDef.decode(b"\x32\x03\xf8\x01\x07"), "a.pbtxt")


def test_yaml_names_its_extra_and_nothing_else_needs_one():
    script = """
        import sys
        sys.modules["ruamel"] = sys.modules["numpy"] = None
        from fastproto import config
        from fastproto.schemas.tensorflow import NodeDef
        config.merge(NodeDef(), "op: 'A'")
        try:
            config.merge(NodeDef(), "op: A", format="yaml")
        except ImportError as error:
            print(error)
    """
    assert "fastproto-codec[yaml]" in run_python(script)


def test_a_file_of_many_pieces_and_a_dict_for_a_file():
    message = NodeDef(input=map(str, range(20_000)))
    for name in "a.pbtxt", "a.pbtxt.gz":
        config.save(message, name)
        assert config.load(NodeDef, name) == message
    with pytest.raises(TypeError, match="merge"):
        config.load(NodeDef, {"name": "x"})
