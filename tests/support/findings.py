"""What `check` says, in the forms that tests ask about."""

import shlex

from support.command import findings, result


def found(rule, *args):
    """The one finding of this rule, with `said` as all its words."""
    (finding,) = [each for each in findings(*args) if each["rule"] == rule]
    return finding | {"said": " ".join([finding["message"], *(line["text"] for line in finding["details"])])}


def rules(*args):
    return {finding["rule"] for finding in findings(*args)}


def alarms(*args):
    """The rules of the errors and warnings."""
    return {finding["rule"] for finding in findings(*args) if finding["severity"] != "note"}


def tried_fix(finding):
    """The key and value of the first fix, whose command must end the finding."""
    fix = finding["fixes"][0]
    after = result(*shlex.split(fix["command"])[1:], status=(0, 1))
    assert finding["rule"] not in {each["rule"] for each in after["findings"]}
    return fix["key"], fix["value"]
