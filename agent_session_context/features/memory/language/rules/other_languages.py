"""Rules in Spanish, Portuguese, French, German and Chinese, by their plainest markers only.

"Always" and "never" describe as often as they command, so they count only beside an imperative.
"""

import re

from agent_session_context.features.memory.language.tables import any_of, phrases, triggers

OTHER_TRIGGERS = triggers(
    """siempre nunca adelante partir vez lugar sempre diante jamais toujours sormais navant lieu
    immer nie niemals ab statt anstatt zukunft nftig"""
)
"""A rule in Latin script holds one of these. An accent ends a word here: "désormais" is cut."""

CHINESE_TRIGGER = re.compile("以后|今后|从现在|永远|始终|一律|禁止|绝不|而不是")

_LEAD_IN = rf"(?:{any_of('por favor, y, e, et, und, bitte, ok, no, não, non, nein')},? )*"
_IBERIAN_ORDER = any_of(
    """usa, use, usar, utiliza, utilize, ejecuta, escribe, escreva, haz, faça, rode, añade, agrega,
    adicione, responde, responda, pregunta, pergunte, pon, coloque, mantén, mantenha, crie"""
)
_IBERIAN_PROHIBITION = any_of(
    """uses, use, usar, utilices, utilize, hagas, faça, ejecutes, rode, subas, suba, toques, edites,
    edite, modifiques, modifique, altere, borres, apague, escribas, escreva, añadas, adicione"""
)
_FRENCH_ORDER = any_of(
    """utilise[zr]?, lance[zr]?, écri(?:s|vez|re), fai(?:s|tes|re), ajoute[zr]?, répond(?:s|ez),
    met(?:s|tez), pousse[zr]?, modifie[zr]?, touche[zr]?, commite?[zr]?, supprime[zr]?,
    demande[zr]?"""
)
_GERMAN_ORDER = any_of(
    "verwende, benutze?, nutze?, nimm, schreibe?, führe?, mache?, antworte, frage?, pushe, committe"
)
_GERMAN_INFINITIVE = any_of(
    "verwenden, benutzen, nutzen, schreiben, ausführen, antworten, pushen, committen, ändern"
)
_ORDER = f"(?:{_IBERIAN_ORDER}|{_FRENCH_ORDER}|{_GERMAN_ORDER})"
_FROM_NOW_ON = any_of(
    """de ahora en adelante, a partir de (?:ahora|agora|maintenant), de agora em diante, désormais,
    dorénavant, ab (?:jetzt|sofort), in zukunft, künftig"""
)
_INSTEAD_OF = any_of("en (?:vez|lugar) de, em vez d[eoa], au lieu de, (?:an)?statt")
_OPENINGS = (
    rf"(?:siempre|sempre|toujours) {_ORDER}",
    rf"{_ORDER} (?:bitte )?(?:siempre|sempre|toujours|immer|nie|niemals)\b",
    rf"(?:nunca|jamás|jamais) {_IBERIAN_PROHIBITION}",
    rf"(?:ne |n'){_FRENCH_ORDER} jamais\b",
    rf"ne jamais {_FRENCH_ORDER}",
    rf"(?:immer|nie|niemals) (?!wenn|wieder|noch).*{_GERMAN_INFINITIVE}\W*$",
    rf"{_FROM_NOW_ON},? (?:\S+ )?{_ORDER}",
    rf"{_FROM_NOW_ON} (?!\w+ (?:ich|wir)).*{_GERMAN_INFINITIVE}\W*$",
    rf"{_ORDER} \S+ {_INSTEAD_OF} \S+$",
    r"请?(?:以后|今后|从现在(?:开始|起))[，,]?.{0,12}?(?:都|请|一律|不要|别|必须|只用|统一)",
    r"请?(?:永远不要|绝不要|禁止(?:使用|提交|直接)|(?:始终|一律|永远)使?用)",
    r"请?使?用.{1,20}而不是",
)
_RULE = re.compile(rf"{_LEAD_IN}(?:{'|'.join(_OPENINGS)})")
_FOR_NOW = phrases(
    "por ahora, por enquanto, pour l'instant, vorerst, erstmal, hoy, hoje, heute, aquí, aqui, ici"
)
_CHINESE_DOUBT = re.compile("[?？吗呢]|暂时|这次|可能|也许|再说")


def is_rule_in_other_language(text: str) -> bool:
    """Tell whether plain text is a lasting order in one of the languages above."""
    return bool(_RULE.match(text)) and not (_FOR_NOW.search(text) or _CHINESE_DOUBT.search(text))
