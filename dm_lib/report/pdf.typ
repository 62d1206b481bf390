// The look of a PDF. Its content is the JSON that pdf.py makes, whose strings are shown and never evaluated.

#let doc = json(bytes(sys.inputs.content))
#let ink = rgb("#1c2430")
#let quiet = rgb("#5f6b7a")
#let rule = rgb("#dfe4ea")
#let tone(name) = rgb(doc.tones.at((problem: "bad", note: "neutral").at(name, default: name)))
#let main = tone("neutral")

#set document(title: doc.title, description: doc.subtitle)
// Typst carries the last two fonts, so they are there on a machine that has none.
#set text(font: (..doc.fonts, "Libertinus Serif", "DejaVu Sans Mono"), size: 9.5pt, fill: ink, ligatures: false)
#set par(leading: 0.6em, spacing: 0.9em)
#set block(spacing: 10pt)
#show regex("\S{" + str(doc.long-word + 1) + ",}"): word => {
  word.text.clusters().chunks(calc.quo(doc.long-word, 2)).map(array.join).join(sym.zws)
}

#let note(words) = text(8pt, quiet, words)
#let subheading(words) = if words != "" { block(sticky: true, above: 14pt, below: 6pt, strong(words)) }

#let spark(heights) = box(width: 100%, height: 0.95em, {
  let step = 100% / calc.max(heights.len(), 1)
  for (n, height) in heights.enumerate().filter(pair => pair.last() > 0) {
    place(bottom + left, dx: n * step, rect(width: 0.85 * step, height: calc.max(height, 0.05) * 100%, fill: main))
  }
})

#let cell(value) = if type(value) == array { spark(value) } else if type(value) == dictionary {
  let bar = place(left, rect(width: value.share * 100%, height: 100%, fill: main))
  grid(columns: (1fr, 4.2em), box(width: 100%, height: 0.7em, fill: rule, bar), value.text)
} else { value }

#let draw = (
  text: it => par(it.text),
  note: it => block(above: 6pt, note(it.text)),
  answer: it => block(
    width: 100%, inset: (x: 10pt, y: 8pt), fill: tone(it.tone).lighten(90%), stroke: (left: 2.5pt + tone(it.tone)),
    breakable: it.text.len() > 1000, text(10.5pt, it.text),
  ),
  figures: it => block(breakable: false, grid(
    columns: (1fr,) * it.items.len(), gutter: 6pt, inset: 7pt, stroke: 0.6pt + rule,
    ..it.items.map(((label, value)) => stack(spacing: 6pt, text(it.size * 1pt, strong(value)), note(label))),
  )),
  table: it => {
    subheading(it.title)
    set text(it.size * 1pt)
    block(breakable: it.rows.len() > 12 or repr(it.rows).len() > 3000, table(
      columns: it.widths.map(width => width * 1fr),
      align: (x, y) => (if it.right.at(x) { right } else { left }) + if y == 0 { bottom } else { top },
      inset: (x, _) => (y: 0.52em) + if it.right.at(x) { (left: 0.1em, right: 0.9em) } else { (x: 0.5em) },
      stroke: (_, y) => (bottom: if y == 0 { 0.8pt + quiet } else { 0.5pt + rule }),
      table.header(..it.headings.map(words => text(quiet, strong(words)))),
      ..it.rows.map(row => row.map(cell)).join(default: ()),
    ))
  },
  charts: it => block(breakable: false, above: 14pt, grid(
    columns: (1fr,) * it.items.len(), gutter: 10pt,
    ..it.items.map(chart => layout(room => {
      subheading(chart.title)
      let width = calc.min(room.width, 560pt / chart.ratio)
      block(below: 4pt, image(bytes(chart.svg), format: "svg", width: width, alt: chart.title))
      note(chart.caption)
    })),
  )),
  findings: it => for (severity, message, why) in it.items {
    let word = text(7.5pt, weight: "bold", upper(severity.first()) + severity.slice(1))
    block(breakable: false, spacing: 8pt, grid(
      columns: (46pt, 1fr), gutter: 8pt,
      box(width: 100%, outset: (y: 2.5pt), radius: 6pt, fill: tone(severity).lighten(75%), align(center, word)),
      { message; if why != "" { linebreak(); note(why) } },
    ))
  },
)

#let sections(chapter) = for section in chapter.sections {
  heading(level: 2, section.title)
  for (n, it) in section.blocks.enumerate() {
    let leads = n == 0 and it.kind == "answer" and section.blocks.len() > 1
    if leads { block(sticky: true, draw.at(it.kind)(it)) } else { draw.at(it.kind)(it) }
  }
}

#let masthead(size) = {
  text(size, weight: "bold", doc.title)
  block(above: 0.5 * size, text(0.25 * size + 5pt, quiet, doc.subtitle))
  line(length: 100%, stroke: 1.5pt + main)
  if doc.purpose != "" { block(text(11pt, doc.purpose)) }
}

// The body at the largest scale that fits the page, laid out wider as it shrinks.
#let one-page(body) = layout(room => {
  let height(factor) = measure(block(width: room.width / factor, body)).height
  let factor = range(100, 55, step: -5).map(n => n / 100).find(f => height(f) * f <= room.height)
  let width = room.width / if factor == none { 0.6 } else { factor }
  let size = measure(block(width: width, body))
  let shrink = calc.min(room.width / width, room.height / size.height)
  place(top + left, scale(shrink * 100%, origin: top + left, reflow: true, box(..size, body)))
})

#set page(paper: "a4", margin: (x: 18mm, top: 18mm, bottom: 20mm), footer: context note(grid(
  columns: (1fr, auto), gutter: 12pt, [#doc.title · #doc.subtitle], if not doc.one-page { counter(page).display() },
)))
#show heading.where(level: 1): it => block(
  above: 30pt, below: 12pt, sticky: true, width: 100%, inset: (bottom: 7pt), stroke: (bottom: 1.5pt + main),
  text(18pt, it.body),
)
#show heading.where(level: 2): it => block(above: 20pt, below: 9pt, sticky: true, text(12.5pt, main.darken(25%), it.body))

#if doc.one-page {
  one-page({ masthead(20pt); doc.chapters.map(sections).join() })
} else {
  page(footer: none, {
    v(10mm)
    masthead(30pt)
    v(6mm)
    show outline.entry.where(level: 1): it => { set block(above: 13pt); strong(it) }
    set outline.entry(fill: text(rule.darken(20%), repeat(gap: 2pt)[.]))
    outline(title: none, indent: 12pt)
  })
  for chapter in doc.chapters {
    heading(level: 1, chapter.title)
    sections(chapter)
  }
}
