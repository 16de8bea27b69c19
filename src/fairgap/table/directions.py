"""What a column's name says about which way is good for the person. Only English is known.

>>> [sense_of_event(name) for name in ("wasDenied", "not_hired", "Selected", "repaid", "y")]
['bad', 'bad', 'either', 'good', None]
>>> [sense_of_amount(name) for name in ("interest_rate", "rank", "hourly_pay", "score")]
['bad', 'either', 'good', None]
"""

import re
from typing import Literal

from fairgap.core.words import split_camel_case

Sense = Literal["good", "bad", "either"]

_HARMS = (
    r"den(y|ied|ials?)|reject\w*|declined?|refus\w+|laid ?off|lay ?offs?|fired|terminat\w+"
    r"|dismiss\w+|redundan\w+|rif|suspen\w+|expel\w*|expulsion|disciplin\w+|demot\w+|evict\w*"
    r"|search(ed|es)?|frisk(ed|s)?|arrest\w*|stopped|detain\w*|detention|convict\w*|incarcerat\w+"
    r"|jail\w*|handcuff\w*|use of force|physical force|force used|citations?|cited|ticketed"
    r"|summons|fined|recid\w*|reoffen\w+|rearrest\w*|contraband|violat\w+|revo[kc]\w+|sanction\w*"
    r"|fraud\w*|flagged|(high ?)?risky?|default(ed|s)?|delinquen\w+|charged? ?off|foreclos\w+|bad"
    r"|overdue|bankrupt\w*|fail(ed|ures?)?|drop(ped)? ?out|screened out|disqualif\w+|ineligible"
    r"|unsuccessful|attrition|died|deaths?|dead|mortality|readmi\w+|adverse|banned|blocked"
    r"|termed|pip|dpd|decl|rej|knock(ed)? ?out|warning|warned|reprimand\w*|complaints?|misconduct"
    r"|probation|furlough\w*|cosigner|past due|arrears|repossess\w+|written off|write ?off|churn\w*"
    r"|absent|injur\w+|complications?|restrain\w+|deport\w+|remand\w*|exclu(ded|sion)|penali\w+"
)
_BENEFITS = (
    r"hire[ds]?|hiring|promot\w+|interview\w*|shortlist\w*|offer(ed|s)?|retained|approv\w+"
    r"|accept\w*|admit(ted)?|admission|grant(ed)?|award(ed)?|funded|originated|scholarship|parole"
    r"|repaid|repay\w*|paid|pass(ed)?|qualified|eligible|graduat\w+|completed|succe\w+|surviv\w+"
    r"|recovered|good|creditworthy|on time"
)
# These undo a benefit that is named beside them, as in 'offer_rescinded' and 'passed_over'.
_REVERSALS = (
    r"rescind\w*|withdr[ae]w\w*|withheld|cancel\w*|retract\w*|revers\w+|lapsed?|expired|lost"
    r"|missed|blocked|delayed|deferred|late|over$|freeze|frozen|icu|hospital|prison|custody"
)
_FILLERS = (
    r"is|was|has|got|flag|flg|ind|indicator|yn|y|n|status|final|loan|credit|job|applica\w+"
    r"|candidate|employee|student|made|given"
)
# One is selected for a job or for a layoff, referred to a specialist or to the police, and
# released from jail or from a contract.
_EITHER_EVENTS = (
    r"select(ed|ions?)?|chosen|refer(red|rals?)|screened|tested|audit(ed)?|reviewed|inspected"
    r"|investigated|identified|targeted|impacted|affected|released|discharged|separated"
    r"|transferred|reassigned"
)
_COSTS = (
    r"price[ds]?|pricing|interest|apr|(loan|note|mortgage) rate|spread|mark ?up|premiums?|fees?"
    r"|costs?|charges?|fines?|bail|penalty|sentence|wait\w*|delay|debt|errors?|pd|severity"
    r"|(days|hours|minutes|months|time) (to|until)|turnaround|late|deposit|deductible|copay"
)
_GAINS = r"pay|salary|wages?|income|earnings|bonus|hourly"
# The first rank is the best, but the first decile may be of merit or of risk.
_EITHER_AMOUNTS = r"rank(ing)?|priority|tier|decile|duration|^rate$"
# In 'no_hired' and 'no_of_denials', 'no' is a number.
_NEGATION = r"(not|non|never|without|low|no(?! \w+ed\b)) "
_APPLICANTS = r"applica\w+|applied"
_PLACEHOLDERS = r"[a-z]|truth|true|label|target|outcome|actual|class|observed"


def sense_of_event(name: str) -> Sense | None:
    """What a yes in such a column is for the person. None if the name does not say."""
    return _sense(name, _HARMS, _BENEFITS, _EITHER_EVENTS)


def sense_of_amount(name: str) -> Sense | None:
    """What more of it is. The score or the chance of a harm is bad too."""
    return _sense(name, f"{_HARMS}|{_COSTS}", f"{_BENEFITS}|{_GAINS}", _EITHER_AMOUNTS)


def names_applicants(name: str) -> bool:
    """People apply for what they want, so that to be selected from among them is good."""
    return bool(_mention(name, _APPLICANTS))


def names_only_a_benefit(name: str) -> bool:
    """Such as 'LOAN_APPROVED_FLAG', with no word that might turn its sense."""
    rest = re.sub(rf"\b({_BENEFITS}|{_FILLERS})\b", "", _as_words(name))
    return sense_of_event(name) == "good" and not rest.strip()


def is_placeholder(name: str) -> bool:
    """Such as 'y_true' or 'label', which is coded as the prediction beside it is."""
    return bool(_mention(name, _PLACEHOLDERS))


def _sense(name: str, bad: str, good: str, either: str) -> Sense | None:
    if harm := _mention(name, bad):
        return "good" if harm["negation"] else "bad"
    if benefit := _mention(name, good):
        return "bad" if benefit["negation"] or _mention(name, _REVERSALS) else "good"
    return "either" if _mention(name, either) else None


def _mention(name: str, pattern: str) -> re.Match[str] | None:
    return re.search(rf"\b(?P<negation>{_NEGATION})?({pattern})\b", _as_words(name))


def _as_words(name: str) -> str:
    return " ".join(re.findall(r"[a-z]+", split_camel_case(name).lower()))
