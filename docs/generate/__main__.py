from docs.generate import DOCS, PAGES, page_text

for name in PAGES:
    (DOCS / name).write_text(page_text(name), encoding="utf-8")
    print(f"Wrote docs/{name}")
