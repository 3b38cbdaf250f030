"""An outcome as JUnit XML, which CI servers show as tests."""

import re
from xml.etree import ElementTree as xml

from harness.monitor.findings import Check
from harness.monitor.outcome import Outcome

NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(outcome: Outcome) -> bytes:
    """A test for each dataset that was run, and for each check."""
    suite = xml.Element("testsuite", name=_clean(outcome.title))

    def add(group: str, name: str, kind: str | None = None, message: str = "", text: str = "") -> None:
        case = xml.SubElement(suite, "testcase", classname=_clean(group), name=_clean(name))
        if kind:
            xml.SubElement(case, kind, message=_clean(message)).text = _clean(text or message)
        elif text:
            xml.SubElement(case, "system-out").text = _clean(text)

    if outcome.error:
        add("harness", outcome.title, "error", str(outcome.error))
    if result := outcome.result:
        for dataset, verdict in result.verdict["datasets"].items():
            add(dataset, "run", text="\n".join(verdict["sentences"]))
        for dataset, failure in result.manifest["failures"].items():
            add(dataset, "run", "error", failure["message"])
    if findings := outcome.findings:
        if findings.refusal:
            add("harness", "gate", "skipped" if findings.accepted else "error", findings.refusal)
        for check in findings.checks:
            kind = None if not check.failed else "skipped" if findings.accepted else "failure"
            name = f"{check.system or 'dataset'}: {check.metric} against {check.against}"
            add(check.dataset, name, kind, check.sentence, _details(check))
        xml.SubElement(suite, "system-out").text = _clean("\n".join([*findings.changes, *findings.notes]))

    paths = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in paths.items()}
    root = xml.Element("testsuites")
    root.append(suite)
    xml.indent(root)
    return bytes(xml.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _details(check: Check) -> str:
    falls = (
        f"{fall.query_id}: {fall.old:.4f} to {fall.new:.4f}  {fall.text}" for fall in check.worst_queries
    )
    return "\n".join([check.sentence, *falls])


def _clean(text: str) -> str:
    return NOT_XML.sub("\N{REPLACEMENT CHARACTER}", text)
