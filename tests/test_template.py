"""A deck keeps a template's design and nothing else of it, and is a sound package."""

import io
import posixpath
import struct
import zipfile
from xml.etree import ElementTree

import pptx
import pytest
from PIL import Image, PngImagePlugin
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.constants import CONTENT_TYPE as CT
from pptx.opc.constants import RELATIONSHIP_TYPE as RT
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls, qn
from pptx.util import Inches

from bench._report.slides.content import Grid, Slide
from bench._report.slides.deck import build_deck
from bench._report.slides.template import open_template

from made_up import results, saved, timed

SLIDES = [Slide(f"Finding {n}", Grid((("a", "b"),)), "The method.") for n in (1, 2)]
USED_LAYOUT = 1
PATH = "file:///home/secret/logo.png"
OFFICE = "http://schemas.microsoft.com/office"


@pytest.fixture
def talk():
    """An old talk, in which whatever must not reach our deck says "secret"."""
    made = pptx.Presentation()
    slide = made.slides.add_slide(made.slide_layouts[0])
    slide.shapes.title.text = "A secret title"
    slide.notes_slide.notes_text_frame.text = "A secret note"
    slide.shapes.add_picture(io.BytesIO(picture("PNG", "red") + b"secret"), 0, 0)
    return made


@pytest.fixture
def deck_from(file_with):
    """Build a deck on a template, check what must hold for every deck, and return it."""

    def build(template):
        path = template and file_with(
            template if isinstance(template, bytes) else bytes_of(template)
        )
        content = build_deck(open_template(path), "Ours", SLIDES)
        assert_sound(content)
        assert not [n for n, data in entries(content).items() if b"secret" in n.encode() + data]
        deck = pptx.Presentation(io.BytesIO(content))
        assert [slide.shapes[0].text for slide in deck.slides] == ["Finding 1", "Finding 2"]
        assert deck.slides[0].notes_slide.notes_text_frame.text == "The method."
        return deck

    return build


def assert_sound(content):
    names, parts = zipfile.ZipFile(io.BytesIO(content)).namelist(), entries(content)
    assert len(names) == len({name.lower() for name in names})
    types = {
        entry.get("PartName") or entry.get("Extension"): entry.get("ContentType")
        for entry in ElementTree.fromstring(parts.pop("[Content_Types].xml"))
    }
    assert types["/ppt/presentation.xml"] == CT.PML_PRESENTATION_MAIN
    assert {name[1:] for name in types if name.startswith("/")} <= parts.keys()
    for name, data in parts.items():
        assert f"/{name}" in types or name.rpartition(".")[2] in types
        if name.endswith(".xml"):
            folder, file = posixpath.split(name)
            links = ElementTree.fromstring(parts.get(f"{folder}/_rels/{file}.rels", "<none/>"))
            for link in links:
                assert posixpath.normpath(f"{folder}/{link.get('Target')}") in parts
            cited = {
                value
                for element in ElementTree.fromstring(data).iter()
                for key, value in element.items()
                if "/relationships}" in key
            }
            assert cited <= {link.get("Id") for link in links}


def bytes_of(deck):
    stored = io.BytesIO()
    deck.save(stored)
    return stored.getvalue()


def entries(content):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def rewritten(deck, name, old, new):
    parts, stored = entries(bytes_of(deck)), io.BytesIO()
    assert old.encode() in parts[name]
    parts[name] = parts[name].replace(old.encode(), new.encode())
    with zipfile.ZipFile(stored, "w") as package:
        for entry in parts.items():
            package.writestr(*entry)
    return stored.getvalue()


def picture(kind, colour="blue", **options):
    stored = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(stored, kind, **options)
    return stored.getvalue()


def media(deck):
    return [p.blob for p in deck.part.package.iter_parts() if "/media/" in p.partname]


def add(page, path, xml):
    page.element.xpath(path)[0].extend(parse_xml(f"<x {nsdecls('a', 'p', 'r')}>{xml}</x>"))


def attach(owner, reltype, name="/secret.bin", content_type="x/y", content=b"secret"):
    return owner.relate_to(Part(PackURI(name), content_type, None, content), reltype)


def embed(part, content, extension="png", content_type=CT.PNG):
    return attach(part, RT.IMAGE, f"/ppt/media/secret.{extension}", content_type, content)


def add_picture(page, blip, named='name="Logo"', attached=""):
    add(
        page,
        "//p:spTree",
        f'<p:pic><p:nvPicPr><p:cNvPr id="90" {named}/><p:cNvPicPr/><p:nvPr>{attached}</p:nvPr>'
        f"</p:nvPicPr><p:blipFill>{blip}</p:blipFill><p:spPr/></p:pic>",
    )


def add_text(page, paragraph, named='name="Box"'):
    add(
        page,
        "//p:spTree",
        f'<p:sp><p:nvSpPr><p:cNvPr id="91" {named}/><p:cNvSpPr/><p:nvPr/></p:nvSpPr><p:spPr/>'
        f"<p:txBody><a:bodyPr/><a:p>{paragraph}</a:p></p:txBody></p:sp>",
    )


def remove(page, path):
    (element,) = page.element.xpath(path)
    element.getparent().remove(element)


def test_the_design_stays(talk, deck_from):
    logo, layout = picture("PNG"), talk.slide_layouts[USED_LAYOUT]
    add_picture(talk.slide_master, f'<a:blip r:embed="{embed(talk.slide_master.part, logo)}"/>')
    add_text(layout, "<a:r><a:t>The University</a:t></a:r>")
    add_text(talk.notes_master, "<a:r><a:t>The Faculty</a:t></a:r>")
    font = attach(talk.part, RT.FONT, "/ppt/fonts/secret.fntdata", CT.X_FONTDATA, b"glyphs")
    face = f'<p:embeddedFont><p:font typeface="Ours"/><p:regular r:id="{font}"/></p:embeddedFont>'
    add(talk, "/*", f"<p:embeddedFontLst>{face}</p:embeddedFontLst>")
    styles = talk.part.part_related_by(RT.TABLE_STYLES)
    styles.blob = styles.blob.replace(b"/>", b'><a:tblStyle styleName="Ours"/></a:tblStyleLst>')
    theme = talk.slide_master.part.part_related_by(RT.THEME)
    paper = picture("JPEG")
    fill = f'<a:blip {nsdecls("r")} r:embed="{embed(theme, paper, "jpg", CT.JPEG)}"/>'
    theme.blob = theme.blob.replace(
        b"</a:bgFillStyleLst>", f"<a:blipFill>{fill}</a:blipFill></a:bgFillStyleLst>".encode()
    )

    deck = deck_from(talk)
    assert [each.name for each in deck.slide_layouts] == [each.name for each in talk.slide_layouts]
    assert deck.slide_master.shapes[-1].image.blob == logo
    assert sorted(media(deck)) == sorted([logo, paper])
    assert deck.slides[0].slide_layout.shapes[-1].text == "The University"
    assert deck.notes_master.shapes[-1].text == "The Faculty"
    assert deck.part.related_part(*deck.element.xpath("//p:regular/@r:id")).blob == b"glyphs"
    assert b'styleName="Ours"' in deck.part.part_related_by(RT.TABLE_STYLES).blob


def test_no_old_slide_is_reached_by_a_show_a_section_a_link_or_a_view(talk, deck_from):
    slide = talk.slides[0].part
    shown = f'<p:sldLst><p:sld r:id="{talk.part.relate_to(slide, RT.SLIDE)}"/></p:sldLst>'
    add(
        talk, "/*", f'<p:custShowLst><p:custShow name="secret">{shown}</p:custShow></p:custShowLst>'
    )
    sections = f'<sectionLst xmlns="{OFFICE}/powerpoint/2010/main"><section name="secret"/>'
    add(talk, "/*", f'<p:extLst><p:ext uri="1">{sections}</sectionLst></p:ext></p:extLst>')
    for page in talk.slide_master, talk.slide_layouts[0], talk.notes_master:
        page.shapes[0].click_action.target_slide = talk.slides[0]
    for reltype in RT.VIEW_PROPS, RT.PRES_PROPS:
        talk.part.part_related_by(reltype).relate_to(slide, RT.SLIDE)
    assert not deck_from(talk).slide_master.element.xpath("//a:hlinkClick")


@pytest.mark.parametrize(
    "reltype",
    [
        RT.COMMENTS,
        RT.COMMENT_AUTHORS,
        RT.CUSTOM_PROPERTIES,
        RT.CUSTOM_XML,
        RT.EXTENDED_PROPERTIES,
        RT.HANDOUT_MASTER,
        RT.IMAGE,
        RT.PACKAGE,
        RT.PRINTER_SETTINGS,
        RT.TAGS,
        RT.THUMBNAIL,
        f"{OFFICE}/2006/relationships/vbaProject",
        f"{OFFICE}/2015/10/relationships/revisionInfo",
        f"{OFFICE}/2099/relationships/notYetInvented",
    ],
    ids=posixpath.basename,
)
def test_a_part_that_the_design_does_not_use_stays_behind(talk, deck_from, reltype):
    master = talk.slide_master.part
    owners = talk.part.package, talk.part, master, master.part_related_by(RT.THEME)
    for number, owner in enumerate(owners):
        attach(owner, reltype, f"/ppt/extra{number}.bin")
    assert not [p for p in deck_from(talk).part.package.iter_parts() if p.partname.ext == "bin"]


def test_the_properties_and_settings_are_our_own(talk, deck_from):
    for name in "author subject keywords category comments last_modified_by identifier".split():
        setattr(talk.core_properties, name, "secret")
    talk.element.set("firstSlideNum", "40")
    add(talk, "/*", '<p:modifyVerifier hashData="secret"/>')
    deck = deck_from(
        rewritten(
            talk, "ppt/presProps.xml", "<p:extLst>", '<p:htmlPubPr title="secret"/><p:extLst>'
        )
    )
    assert (deck.core_properties.title, deck.core_properties.created) == ("Ours", None)
    assert deck.element.get("firstSlideNum") is None


@pytest.mark.parametrize(
    ("path", "xml"),
    [
        ("//p:sp//p:cNvPr", '<a:hlinkHover r:id="" action="ppaction://macro?name=secret"/>'),
        ("//a:rPr", '<a:hlinkClick r:id="{link}" tooltip="secret"/>'),
        ("//p:cSld", '<p:custDataLst><p:tags r:id="{part}"/></p:custDataLst>'),
        ("//p:sp//p:nvPr", '<p:custDataLst><p:custData r:id="{part}"/></p:custDataLst>'),
        ("//p:cSld", '<p:controls><p:control name="secret" r:id="{part}"/></p:controls>'),
        ("/*", '<p:transition><p:snd name="secret" r:embed="{part}"/></p:transition>'),
        ("//p:spPr", '<a:extLst><a:ext uri="secret"/></a:extLst>'),
        ("//p:spPr", '<note xmlns="urn:plugin">secret</note><!-- secret --><?secret ?>'),
    ],
)
def test_what_is_attached_to_a_master_stays_behind(talk, deck_from, path, xml):
    master = talk.slide_master
    link = master.part.relate_to(PATH, RT.HYPERLINK, is_external=True)
    add(master, path, xml.format(link=link, part=attach(master.part, RT.TAGS)))
    assert len(deck_from(talk).slide_master.shapes) == len(master.shapes)


def test_documents_charts_and_hidden_shapes_on_a_master_stay_behind(talk, deck_from):
    master, slide, data = talk.slide_master, talk.slides[0], CategoryChartData()
    count, data.categories = len(master.shapes), ["secret"]
    data.add_series("secret", [1])
    for frame in (
        slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data),
        slide.shapes.add_ole_object(io.BytesIO(b"secret"), "secret.Document", 0, 0, 9, 9),
    ):
        for key in frame.element.xpath(".//@r:*"):
            link = slide.part.rels[key]
            key.getparent().set(key.attrname, master.part.relate_to(link.target_part, link.reltype))
        master.element.cSld.spTree.append(frame.element)
    add_text(master, "<a:r><a:t>secret</a:t></a:r>", 'name="Box" hidden="1"')
    deck = deck_from(talk)
    assert (len(deck.slide_master.shapes), media(deck)) == (count, [])


def test_a_shape_for_newer_viewers_is_replaced_by_its_fallback(talk, deck_from):
    master = talk.slide_master
    add(
        master,
        "//p:spTree",
        '<AlternateContent xmlns="http://schemas.openxmlformats.org/markup-compatibility/2006">'
        f'<Choice><p:contentPart r:id="{attach(master.part, RT.CUSTOM_XML)}"/></Choice>'
        "<Fallback/></AlternateContent>",
    )
    add_text(master, "<a:r><a:t>The University</a:t></a:r>")
    tree = master.element.cSld.spTree
    tree[-2][-1].append(tree[-1])
    assert deck_from(talk).slide_master.shapes[-1].text == "The University"


def test_a_picture_stays_without_its_path(talk, deck_from):
    master, logo = talk.slide_master, picture("PNG")
    link = master.part.relate_to(PATH, RT.IMAGE, is_external=True)
    film = master.part.relate_to(PATH, RT.VIDEO, is_external=True)
    add_picture(
        master,
        f'<a:blip r:embed="{embed(master.part, logo)}" r:link="{link}"/>',
        f'name="{PATH}" descr="{PATH}" title="{PATH}"',
        f'<a:videoFile r:link="{film}"/>',
    )
    assert deck_from(talk).slide_master.shapes[-1].image.blob == logo


def test_a_picture_that_is_only_linked_or_is_missing_leaves_no_broken_frame(talk, deck_from):
    master = talk.slide_master
    link = master.part.relate_to(PATH, RT.IMAGE, is_external=True)
    add_picture(master, f'<a:blip r:link="{link}"/>')
    add_picture(master, '<a:blip r:embed="rId999"/>')
    add(master, "//p:spPr", f'<a:blipFill><a:blip r:link="{link}"/></a:blipFill>')
    add(master, "//a:lvl1pPr", f'<a:buBlip><a:blip r:link="{link}"/></a:buBlip>')
    assert not deck_from(talk).slide_master.element.xpath("//p:pic | //a:blip")


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_picture_loses_its_metadata_but_no_pixel(talk, deck_from, kind):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x013B] = "A secret artist"
    text.add_text("Source", PATH)
    photo = picture(kind, exif=exif, pnginfo=text, comment="secret")
    assert photo.count(b"secret") == 2
    key = embed(talk.slide_master.part, photo, kind.lower(), f"image/{kind.lower()}")
    add_picture(talk.slide_master, f'<a:blip r:embed="{key}"/>')
    assert media(deck_from(talk)) == [picture(kind)]


@pytest.mark.parametrize("kind", ["TIFF", "GIF"])
def test_a_picture_of_another_format_keeps_only_its_pixels(talk, deck_from, kind):
    photo = picture(kind, description="secret", comment="secret")
    assert b"secret" in photo
    key = embed(talk.slide_master.part, photo, kind.lower(), f"image/{kind.lower()}")
    add_picture(talk.slide_master, f'<a:blip r:embed="{key}"/>')
    (kept,) = media(deck_from(talk))
    assert b"secret" not in kept
    assert Image.open(io.BytesIO(kept)).getcolors() == [(64, (0, 0, 255, 255))]


def test_a_metafile_loses_its_description_and_comments(talk, deck_from):
    def metafile(text):
        header = struct.pack("<II32x4s16xII20x", 1, 88 + len(text), b" EMF", len(text) // 2, 88)
        comments = (struct.pack("<III", 70, 20, 8) + each for each in (text, b"EMF+draw"))
        return b"".join([header, text, *comments])

    key = embed(talk.slide_master.part, metafile(b"a secret"), "emf", CT.X_EMF)
    add_picture(talk.slide_master, f'<a:blip r:embed="{key}"/>')
    assert media(deck_from(talk)) == [metafile(bytes(8))]


def test_the_name_of_the_theme_stays_behind(talk, deck_from):
    deck = deck_from(rewritten(talk, "ppt/theme/theme1.xml", "Office Theme", "A secret talk"))
    assert not [p.partname for p in deck.part.package.iter_parts() if b"secret" in p.blob]


def test_a_drawing_stays_without_its_editors_notes(talk, deck_from):
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" xmlns:editor="urn:editor" editor:file="{PATH}">'
        '<!-- secret --><metadata>secret</metadata><circle r="4"/></svg>'
    )
    key = embed(talk.slide_master.part, drawing.encode(), "svg", "image/svg+xml")
    blip = f'<svgBlip xmlns="{OFFICE}/drawing/2016/SVG/main" r:embed="{key}"/>'
    add_picture(talk.slide_master, f"<a:blip><a:extLst><a:ext>{blip}</a:ext></a:extLst></a:blip>")
    (kept,) = media(deck_from(talk))
    assert b'<circle r="4"/>' in kept


def test_footers_headers_dates_and_prompts_keep_their_places_but_not_their_text(talk, deck_from):
    def places(deck):
        pages = deck.slide_master, deck.notes_master, *deck.slide_layouts
        return [shape for page in pages for shape in page.placeholders]

    for shape in places(talk):
        shape.text_frame.paragraphs[0].add_run().text = "A secret conference"
    add_text(talk.slide_master, f'<a:fld type="file"><a:t>{PATH}</a:t></a:fld>')
    deck = deck_from(talk)
    assert [(s.left, s.top) for s in places(deck)] == [(s.left, s.top) for s in places(talk)]
    assert [s.text for s in deck.slide_master.placeholders][2:] == ["", "", "#"]


def test_our_own_deck_lists_its_notes_master_and_does_not_call_itself_4_by_3(deck_from):
    deck = deck_from(None)
    order = "sldMasterIdLst notesMasterIdLst sldIdLst sldSz notesSz defaultTextStyle"
    assert [child.tag for child in deck.element] == [qn(f"p:{tag}") for tag in order.split()]
    (key,) = deck.element.xpath("//p:notesMasterId/@r:id")
    assert deck.part.related_part(key) is deck.notes_master.part
    assert dict(deck.element.sldSz.attrib) == {"cx": "12192000", "cy": "6858000"}
    assert {link.reltype for link in deck.part.package.iter_rels()}.isdisjoint(
        {RT.THUMBNAIL, RT.PRINTER_SETTINGS, RT.EXTENDED_PROPERTIES}
    )


@pytest.mark.parametrize(("inches", "named"), [(10, "screen4x3"), (12, None)])
def test_a_templates_size_keeps_its_name_only_if_that_is_true(talk, deck_from, inches, named):
    talk.slide_width = Inches(inches)
    deck = deck_from(talk)
    assert (deck.slide_width, deck.element.sldSz.get("type")) == (Inches(inches), named)
    assert len(deck.element.xpath("//p:notesMasterId")) == 1


@pytest.mark.parametrize(
    "content_type",
    [
        pytest.param(CT.PML_TEMPLATE_MAIN, id="potx"),
        pytest.param(CT.PML_SLIDESHOW_MAIN, id="ppsx"),
        pytest.param(CT.PML_PRES_MACRO_MAIN, id="pptm"),
        pytest.param("application/vnd.ms-powerpoint.template.macroEnabled.main+xml", id="potm"),
        pytest.param("application/vnd.ms-powerpoint.slideshow.macroEnabled.main+xml", id="ppsm"),
    ],
)
def test_every_kind_of_powerpoint_file_gives_a_plain_deck(talk, deck_from, content_type):
    template = rewritten(talk, "[Content_Types].xml", CT.PML_PRESENTATION_MAIN, content_type)
    assert deck_from(template).part.content_type == CT.PML_PRESENTATION_MAIN


def test_libreoffices_name_for_the_properties_does_not_double_them(talk, deck_from):
    talk.core_properties.author = "secret"
    theirs = RT.CORE_PROPERTIES.replace("/package/", "/officedocument/")
    deck = deck_from(rewritten(talk, "_rels/.rels", RT.CORE_PROPERTIES, theirs))
    assert deck.core_properties.title == "Ours"


def test_a_title_is_found_whatever_its_index(talk, deck_from):
    talk.slide_layouts[USED_LAYOUT].placeholders[0].element.ph.idx = 7
    title = deck_from(talk).slides[0].shapes[0]
    assert (title.placeholder_format.idx, title.top) == (7, talk.slide_master.shapes[0].top)


def test_slides_are_numbered_where_the_layout_has_a_place_for_it(talk, deck_from):
    def numbers(deck):
        path = "//p:sp[*/*/p:ph/@type='sldNum']//a:fld[@type='slidenum']/a:t/text()"
        return [number for slide in deck.slides for number in slide.element.xpath(path)]

    assert numbers(deck_from(talk)) == numbers(deck_from(None)) == ["1", "2"]
    remove(talk.slide_layouts[USED_LAYOUT], "//p:sp[*/*/p:ph/@type='sldNum']")
    assert numbers(deck_from(talk)) == []


def test_a_template_that_cannot_serve_is_refused_in_one_line(talk, refused, file_with, tmp_path):
    run = saved(results(timed("serial", 5)), tmp_path / "run")

    def refusal(template):
        return refused("report", run, "--out", run, "--template", template)

    assert "cannot read" in refusal(tmp_path / "absent.potx")
    assert "not a PowerPoint file" in refusal(file_with(bytes_of(talk)[:5000]))
    document = rewritten(talk, "ppt/presentation.xml", "presentationml", "wordprocessingml")
    assert "not a PowerPoint file" in refusal(file_with(document))
    for layout in talk.slide_layouts:
        for title in layout.element.xpath("//p:ph[@type='title' or @type='ctrTitle']"):
            title.set("type", "body")
    assert "no slide layout with a title" in refusal(file_with(bytes_of(talk)))
