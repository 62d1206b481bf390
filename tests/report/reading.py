"""Written reports as their readers would meet them."""

from html.parser import HTMLParser

import openpyxl
from pptx import Presentation
from pypdf import PdfReader

from dm_lib.report.formats import write_report


class _Page(HTMLParser):
    text = ""

    def handle_data(self, data):
        self.text += f"{data}\n"


def written(document, path):
    write_report(document, path)
    return path


def slide_texts(slide):
    frames = [shape.text_frame for shape in slide.shapes if shape.has_text_frame]
    frames += [
        cell.text_frame for shape in slide.shapes if shape.has_table for cell in shape.table.iter_cells()
    ]
    return [frame.text for frame in frames]


def text_of(path):
    """All of a file's text, with white space and breaking points made plain."""
    match path.suffix:
        case ".pdf":
            parts = [page.extract_text() for page in PdfReader(path).pages]
        case ".pptx":
            parts = [text for slide in Presentation(path).slides for text in slide_texts(slide)]
        case ".xlsx":
            parts = [
                str(cell) for sheet in openpyxl.load_workbook(path) for row in sheet.values for cell in row
            ]
        case _:
            page = _Page()
            page.feed(path.read_text("utf-8"))
            parts = [page.text]
    return " ".join(" ".join(parts).replace("\u200b", "").split())
