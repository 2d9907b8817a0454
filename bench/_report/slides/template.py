"""The empty deck that our slides go into, with a template's design and nothing else of it.

The design is copied into a new package, so a part that is not listed here cannot come along.
"""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pptx
from pptx.opc.constants import CONTENT_TYPE as CT
from pptx.opc.constants import RELATIONSHIP_TYPE as RT
from pptx.opc.oxml import serialize_part_xml
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.oxml.ns import namespaces, qn
from pptx.package import Package
from pptx.presentation import Presentation
from pptx.util import Inches

from bench._errors import UsageError
from bench._report.slides import own_design, pictures
from bench._report.slides.layouts import title_layout


@dataclass(frozen=True)
class _Kind:
    name: str  # A template's own part names can be the names of its author's files.
    content_type: str | None = None  # Pictures and fonts keep their own.
    implied: tuple[str, ...] = ()  # These relationships hold although the XML does not cite them.
    cited: tuple[str, ...] = (RT.IMAGE,)


_KEPT_PARTS = {
    RT.OFFICE_DOCUMENT: _Kind(
        "presentation.xml",
        CT.PML_PRESENTATION_MAIN,
        implied=(RT.THEME, RT.NOTES_MASTER, RT.TABLE_STYLES, RT.PRES_PROPS),
        cited=(RT.SLIDE_MASTER, RT.FONT),
    ),
    RT.SLIDE_MASTER: _Kind(
        "slideMasters/slideMaster{}.xml",
        CT.PML_SLIDE_MASTER,
        implied=(RT.THEME,),
        cited=(RT.SLIDE_LAYOUT, RT.IMAGE),
    ),
    RT.SLIDE_LAYOUT: _Kind(
        "slideLayouts/slideLayout{}.xml", CT.PML_SLIDE_LAYOUT, (RT.SLIDE_MASTER, RT.THEME_OVERRIDE)
    ),
    RT.NOTES_MASTER: _Kind("notesMasters/notesMaster{}.xml", CT.PML_NOTES_MASTER, (RT.THEME,)),
    RT.THEME: _Kind("theme/theme{}.xml", CT.OFC_THEME),
    RT.THEME_OVERRIDE: _Kind("theme/themeOverride{}.xml", CT.OFC_THEME_OVERRIDE),
    RT.TABLE_STYLES: _Kind("tableStyles.xml", CT.PML_TABLE_STYLES),
    RT.PRES_PROPS: _Kind("presProps.xml", CT.PML_PRES_PROPS),
    RT.IMAGE: _Kind("media/image{}"),
    RT.FONT: _Kind("fonts/font{}"),
}
_SHAPES = "p:nvGrpSpPr p:grpSpPr p:sp p:pic p:cxnSp p:grpSp p:graphicFrame[*/*/a:tbl]"
_KEPT_CHILDREN = {
    "p:presentation": "p:sldMasterIdLst p:sldSz p:notesSz p:embeddedFontLst p:defaultTextStyle",
    "p:presentationPr": "",  # The standard requires this part, but none of its settings.
    "p:sldMaster": "p:cSld p:clrMap p:sldLayoutIdLst p:hf p:txStyles",
    "p:sldLayout": "p:cSld p:clrMapOvr p:hf",
    "p:notesMaster": "p:cSld p:clrMap p:hf p:notesStyle",
    "p:cSld": "p:bg p:spTree",
    "p:spTree": _SHAPES,
    "p:grpSp": _SHAPES,
    "p:cNvPr": "",
    "p:nvPr": "p:ph",
    "p:extLst": "",
    "a:extLst": "a:ext[asvg:svgBlip]",
    # Other fields store the date, the author or the file's path.
    "a:p": "a:pPr a:r a:br a:fld[@type='slidenum'] a:endParaRPr",
}
_KEPT_ATTRIBUTES = {
    "p:presentation": "rtl embedTrueTypeFonts saveSubsetFonts autoCompressPictures",
    "p:cNvPr": "id hidden",  # A picture's name and alt text start out as its path.
    "p:ph": "type idx orient sz",
}
_NAMESPACES = namespaces("a", "p", "r") | {
    "asvg": "http://schemas.microsoft.com/office/drawing/2016/SVG/main",
    "mc": "http://schemas.openxmlformats.org/markup-compatibility/2006",
    "svg": "http://www.w3.org/2000/svg",
    "xlink": "http://www.w3.org/1999/xlink",
}


def open_template(path: Path | None) -> Presentation:
    """Return an empty deck with the design of this file, or with ours if there is none."""
    if path is None:
        return _design_of(own_design.make().part)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    try:
        deck = _design_of(Package.open(io.BytesIO(content)).main_document_part)
        layout = title_layout(deck)
    except Exception as error:  # The zip, XML and package layers each have their own errors.
        raise UsageError(
            f"{path} is not a PowerPoint file that can be read; "
            "save it as a .pptx without a password first"
        ) from error
    if layout is None:
        raise UsageError(f"{path} has no slide layout with a title")
    return deck


def _design_of(presentation: Part) -> Presentation:
    stored = io.BytesIO()
    package = Package(stored)
    package.relate_to(_copy(presentation, RT.OFFICE_DOCUMENT, package, {}), RT.OFFICE_DOCUMENT)
    package.save(stored)
    deck = pptx.Presentation(stored)
    _correct_size(deck)
    _complete_notes_master(deck)
    return deck


def _copy(
    source: Part, reltype: str, package: Package, copies: dict[tuple[str, Part], Part]
) -> Part:
    """Copy a part into the package, with the parts of the design that it leads to."""
    if (reltype, source) in copies:
        return copies[reltype, source]
    kind = _KEPT_PARTS[reltype]
    name = "/ppt/" + kind.name.format(1 + sum(each == reltype for each, _ in copies))
    if kind.content_type is None:
        extension, content_type, blob = _picture(source)
        copies[reltype, source] = Part(PackURI(f"{name}.{extension}"), content_type, package, blob)
        return copies[reltype, source]
    copy = copies[reltype, source] = Part(PackURI(name), kind.content_type, package)

    def follow(link: Any) -> str:
        return copy.relate_to(_copy(link.target_part, link.reltype, package, copies), link.reltype)

    root = parse_xml(source.blob)
    _keep_design(root)
    _clear_placeholders(root)
    links = {key: link for key, link in source.rels.items() if not link.is_external}
    for key in _find(root, "//@r:*"):
        if key in links and links[key].reltype in kind.cited:
            key.getparent().set(key.attrname, follow(links[key]))
        else:
            del key.getparent().attrib[key.attrname]
    _remove_unlinked(root)
    for link in links.values():
        if link.reltype in kind.implied:
            follow(link)
    copy.blob = serialize_part_xml(root)
    return copy


def _keep_design(root: Any) -> None:
    for choice in _find(root, "//mc:AlternateContent"):
        for fallback in choice.findall("mc:Fallback/*", _NAMESPACES):
            choice.addprevious(fallback)
    _remove(root, "//*[not(self::p:* or self::a:* or self::asvg:svgBlip)]")
    _remove(root, "/*//comment() | /*//processing-instruction()")
    _remove(root, "//p:spTree//*[*/p:cNvPr[@hidden='1' or @hidden='true'] and not(*/*/p:ph)]")
    _remove(root, "//a:hlinkClick | //a:hlinkMouseOver")
    for parent, children in _KEPT_CHILDREN.items():
        kept = " or ".join(f"self::{child}" for child in children.split()) or "false()"
        _remove(root, f"//{parent}/*[not({kept})]")
    _remove_foreign_attributes(root, "r")
    for tag, names in _KEPT_ATTRIBUTES.items():
        for element in root.iter(qn(tag)):
            for name in set(element.attrib) - set(names.split()):
                del element.attrib[name]
    for shape in root.iter(qn("p:cNvPr")):
        shape.set("name", f"Shape {shape.get('id')}")
    # A theme takes the name of the file that it was saved in.
    for theme in _find(root, "/a:theme"):
        theme.set("name", "Theme")


def _clear_placeholders(root: Any) -> None:
    """Replace the text of placeholders, which no slide shows and which often names the old talk.

    Text outside a placeholder, such as a university's name, is drawn on the slides and is design.
    """
    for text in _find(root, "//p:sp[*/*/p:ph]//a:t"):
        text.text = ""
    prompts = "p:ph[not(@type='hdr' or @type='ftr' or @type='dt' or @type='sldNum')]"
    for text in _find(root, f"//p:sp[*/*/{prompts}]//a:r[1]/a:t"):
        text.text = "Text"
    for text in _find(root, "//a:fld/a:t"):
        text.text = "#"


def _remove_unlinked(root: Any) -> None:
    """Remove what showed a linked or missing file, which a viewer would draw as an error."""
    _remove(root, "//a:ext[asvg:svgBlip[not(@r:embed)]]")
    _remove(root, "//p:pic[not(p:blipFill//@r:embed)] | //a:buBlip[not(.//@r:embed)]")
    _remove(root, "(//p:sldMasterId | //p:sldLayoutId)[not(@r:id)]")
    _remove(root, "//p:embeddedFont/*[not(self::p:font or @r:id)]")
    for fill in _find(root, "//a:blipFill[not(.//@r:embed)]"):
        fill.getparent().replace(fill, fill.makeelement(qn("a:noFill")))


def _picture(part: Part) -> tuple[str, str, bytes]:
    """Return the extension, the content type and the content, without metadata."""
    if png := pictures.as_png(part.blob):
        return "png", CT.PNG, png
    if part.content_type != "image/svg+xml":
        return part.partname.ext, part.content_type, pictures.without_metadata(part.blob)
    root = parse_xml(part.blob)
    _remove(root, "/*//*[not(self::svg:*)] | //svg:metadata | //svg:title | //svg:desc")
    _remove(root, "/*//comment()")
    _remove_foreign_attributes(root, "xlink")
    return "svg", part.content_type, serialize_part_xml(root)


def _correct_size(deck: Presentation) -> None:
    """Remove the name of a screen's shape if the slides have another, as PowerPoint does."""
    width = deck.slide_width = deck.slide_width or Inches(10)
    height = deck.slide_height = deck.slide_height or Inches(7.5)
    (size,) = _find(deck.element, "/*/p:sldSz")
    screen = re.fullmatch(r"screen(\d+)x(\d+)", size.get("type", ""))
    if screen and width * int(screen[2]) != height * int(screen[1]):
        del size.attrib["type"]


def _complete_notes_master(deck: Presentation) -> None:
    """List the notes master, which python-pptx omits, and give it a place for the notes."""
    master = deck.notes_master
    listed = deck.element.makeelement(qn("p:notesMasterIdLst"))
    key = deck.part.relate_to(master.part, RT.NOTES_MASTER)
    listed.append(listed.makeelement(qn("p:notesMasterId"), {qn("r:id"): key}))
    deck.element.get_or_add_sldMasterIdLst().addnext(listed)
    if not _find(master.element, "//p:ph[@type='body']"):
        (body,) = _find(pptx.Presentation().notes_master.element, "//p:sp[*/*/p:ph/@type='body']")
        unused = 1 + max(map(int, _find(master.element, "//p:cNvPr/@id | //p:ph/@idx")))
        body.nvSpPr.cNvPr.id = body.ph.idx = unused
        _find(master.element, "//p:spTree")[0].append(body)


def _find(root: Any, path: str) -> Any:
    return root.getroottree().xpath(path, namespaces=_NAMESPACES)


def _remove(root: Any, path: str) -> None:
    for node in _find(root, path):
        node.getparent().remove(node)


def _remove_foreign_attributes(root: Any, kept_prefix: str) -> None:
    kept = _NAMESPACES[kept_prefix]
    for value in _find(root, f"//@*[namespace-uri() and namespace-uri()!='{kept}']"):
        del value.getparent().attrib[value.attrname]
