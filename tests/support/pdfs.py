import io

import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf_of(*pages, password=None):
    def names(**fields):
        return DictionaryObject(
            {
                NameObject(f"/{key}"): NameObject(one) if isinstance(one, str) else one
                for key, one in fields.items()
            }
        )

    writer = pypdf.PdfWriter()
    for text in pages:
        page, drawing = writer.add_blank_page(200, 200), DecodedStreamObject()
        page[NameObject("/Resources")] = names(Font=names(F=names(Subtype="/Type1", BaseFont="/Helvetica")))
        drawing.set_data(f"BT /F 12 Tf 9 99 Td ({text}) Tj ET".encode())
        page.replace_contents(drawing)
    if password is not None:
        writer.encrypt(password, "owner", algorithm="AES-128")
    writer.write(buffer := io.BytesIO())
    return buffer.getvalue()
