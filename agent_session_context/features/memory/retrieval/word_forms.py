"""The forms of English verbs that the stemmer cannot join.

A question asks "what did it break?", and the fact that answers it says "broke".
"""

from agent_session_context.retrieval.query import Term

# Forms that more often mean something else, such as "left", "bit" and "led", are not here.
_IRREGULAR_VERBS = """
    become became, begin began begun, bind bound, break broke broken, bring brought, build built,
    buy bought, catch caught, choose chose chosen, come came, deal dealt, draw drew drawn,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, find found,
    fly flew flown, forbid forbade forbidden, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, keep kept, know knew known, lose lost, make made, mean meant,
    meet met, override overrode overridden, overwrite overwrote overwritten, pay paid,
    rebuild rebuilt, rerun reran, rewrite rewrote rewritten, run ran, say said, see saw seen,
    sell sold, send sent, show shown, shrink shrank shrunk, sleep slept, speak spoke spoken,
    spend spent, spin spun, stand stood, stick stuck, take took taken, teach taught, tell told,
    think thought, throw threw thrown, understand understood, undo undid undone, wake woke woken,
    win won, write wrote written
"""
_FORMS = {form: verb.split() for verb in _IRREGULAR_VERBS.split(",") for form in verb.split()}


def in_any_form(term: Term) -> str:
    """An FTS5 expression for the term, which matches the other forms of an irregular verb too."""
    forms = _FORMS.get(term.text.lower()) or _FORMS.get(" ".join(term.stems))
    return f"({' OR '.join(forms)})" if forms else term.expression
