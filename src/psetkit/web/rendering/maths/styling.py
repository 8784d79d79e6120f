"""Give math-core's MathML the classes of notebook.css, since our pages allow no `style` attribute.

Lines over, through and round a formula are drawn by those classes too, because Chromium leaves some out.
"""

import colorsys
import re
from xml.etree.ElementTree import Element

_CLASS_BY_STYLE = {
    "text-align:left": "left",
    "text-align:right": "right",
    "padding-left:0": "joined-left",
    "padding-right:0": "joined-right",
    "padding-left:1em": "apart",
    "padding-top:0": "tight",
}
_SIDES = ("left", "right", "top", "bottom")
_ENCLOSURES = ("box", "updiagonalstrike", "downdiagonalstrike", "horizontalstrike")
_COLOUR_UP_TO_HUE = {15: "red", 70: "orange", 170: "green", 260: "blue", 330: "purple", 360: "red"}
_MOST_SATURATED_GREY = 0.2
_LINE = "\N{COMBINING LOW LINE}"
_NEGATION = "\N{COMBINING LONG SOLIDUS OVERLAY}"

CLASSES = {
    *_CLASS_BY_STYLE.values(),
    *(f"rule-{side}" for side in _SIDES),
    *_ENCLOSURES,
    *_COLOUR_UP_TO_HUE.values(),
    "back",
    "arrow",
}


def restyle(root: Element) -> None:
    """Replace every element's style by classes, in place."""
    for element in list(root.iter()):
        if classes := [*_from_style(element), *_redrawn(element)]:
            element.set("class", " ".join(classes))


def _from_style(element: Element) -> list[str]:
    """Take the element's style off, and name the classes that stand for it."""
    classes = []
    for name, value in re.findall(r"([\w-]+): ?([^;]+)", element.attrib.pop("style", "")):
        if element.tag == "mpadded" and name in ("padding-left", "padding-right"):
            element.insert(0 if name == "padding-left" else len(element), Element("mspace", width=value))
        elif known := _CLASS_BY_STYLE.get(f"{name}:{value}"):
            classes.append(known)
        elif name.removeprefix("border-") in _SIDES:
            classes.append(name.replace("border", "rule"))
        elif name == "margin-left" and value.startswith("-"):
            classes.append("back")  # Never far, so that nothing can be hidden behind something else.
        elif name == "color":
            classes += _colour(value)
    return classes


def _colour(code: str) -> list[str]:
    """The class of the nearest colour that can be read on a light page and on a dark one.

    Black, white and grey have none.
    """
    if not re.fullmatch("#[0-9A-Fa-f]{6}", code):
        return []
    hue, saturation, _ = colorsys.rgb_to_hsv(*bytes.fromhex(code[1:]))
    if saturation <= _MOST_SATURATED_GREY:
        return []
    return [next(name for limit, name in _COLOUR_UP_TO_HUE.items() if hue * 360 <= limit)]


def _redrawn(element: Element) -> list[str]:
    """Make an element that browsers draw badly into a plain one, and name the classes that draw it."""
    if element.tag == "menclose":
        element.tag = "mrow"
        element[:] = [child for child in element if not child.get("class", "").startswith("menclose")]
        return element.attrib.pop("notation", "").split()
    if element.tag == "mover" and element[1].text == _LINE and len(element[0].text or "") == 1:
        element[1].text, element[1].attrib = "¯", {"stretchy": "false"}  # A bar is placed better than a border.
        element.set("accent", "true")
    if element.tag in ("mover", "munder") and element[1].text == _LINE:
        side = "top" if element.tag == "mover" else "bottom"
        element.tag, element.attrib = "mrow", {}
        del element[1]
        return [f"rule-{side}"]
    if element.tag in ("msub", "msup", "msubsup") and element[0].get("minsize"):
        row = Element("mrow")  # Chromium sizes the bracket of `\Big)^2` only as one of a row.
        row.extend([Element("mi"), element[0]])
        element[0] = row
    if element.tag in ("mo", "mi") and element.text and element.text.endswith(_NEGATION):
        element.text = element.text.removesuffix(_NEGATION)
        return ["updiagonalstrike"]
    if element.text == "\N{COMBINING RIGHT ARROW ABOVE}":
        element.text = "→"
        return ["arrow"]
    return []
