import pytest

from harness.config.yaml_file import read_yaml
from tests.data.files import refused, write


def test_only_what_reads_back_the_same_is_a_number():
    document = read_yaml(write("c.yaml", "a: [007, 3.10, no, 1e3, 2027-01-05, '7', 7, -0.5, true, ~]"))
    assert document.values == {"a": ["007", "3.10", "no", "1e3", "2027-01-05", "7", 7, -0.5, True, None]}


def test_a_file_from_windows_or_a_web_page():
    document = read_yaml(write("c.yaml", "\ufeffa:\r\n\u00a0\u00a0b:\u00a0café\r\n"))
    assert (document.values, document.lines["a", "b"]) == ({"a": {"b": "café"}}, 2)


def test_anchors_and_merges():
    document = read_yaml(write("c.yaml", "a: &base {k1: 1.2, b: 0.75}\nother: {<<: *base, b: 0.4}"))
    assert document.values["other"] == {"k1": 1.2, "b": 0.4}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a: 1\nb: 2\na: 3", ["line 3", "already set on line 1"]),
        ("a:\n\tb: 1", ["line 2", "not tabs"]),
        ("a: [1\nb: 2", ["line 2", "not valid YAML"]),
        ("a: {{dataset}: 1}", ["line 1", "quotes"]),
        ("a: café".encode("cp1252"), ["not UTF-8"]),
    ],
)
def test_bad_yaml(content, message):
    with refused("c.yaml", *message):
        read_yaml(write("c.yaml", content))
