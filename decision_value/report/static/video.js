// Writes a page's clips as Sportscode XML or CSV, with each period's kick-off where the reader's video has it.
for (const form of all("form[data-clips]")) {
  const { matches, labels, columns, rows } = JSON.parse(form.dataset.clips);
  const clips = rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index]])));
  const boxes = all("input", form);
  const chosen = () => matches.filter((match) => ["", match.id].includes(form.elements.match?.value ?? ""));

  // What was typed is kept by match, so that its page and its players' pages share it.
  const stored = (use) => { try { return use(localStorage); } catch { return null; } }; // a browser may forbid it
  const times = new Map(matches.map((match) => [match, stored((kept) => JSON.parse(kept.getItem(`kick-offs-${match.id}`))) ?? {}]));
  const seconds = (text) => (text.startsWith("-") ? -1 : 1) * text.replace("-", "").split(":").reduce((sum, part) => 60 * sum + Number(part), 0);

  function kickOffs(match) {
    const [given, starts] = [times.get(match), {}];
    let end = 0;
    for (const [period, length] of match.periods) {
      starts[period] = given[period] ? seconds(given[period]) : end;
      end = starts[period] + length;
    }
    return starts;
  }

  function timed(match) {
    const starts = kickOffs(match);
    const at = (clip, name) => +Math.max(0, starts[clip.period] + clip[name]).toFixed(2);
    return clips.filter((clip) => clip.match_id === match.id).map((clip) => ({ ...clip, start: at(clip, "start"), end: at(clip, "end") }));
  }

  function xml(found) {
    const file = document.implementation.createDocument(null, "file");
    const add = (parent, tag, text = "") => Pitch.add(parent, tag, {}, String(text).replace(/[\x00-\x1f\ufffe\uffff]/g, " "));
    const instances = add(file.documentElement, "ALL_INSTANCES");
    found.forEach((clip, index) => {
      const instance = add(instances, "instance");
      for (const [tag, text] of [["ID", index + 1], ["start", clip.start], ["end", clip.end], ["code", clip.code]]) add(instance, tag, text);
      for (const [group, name] of labels.filter(([, name]) => clip[name] != null)) {
        const label = add(instance, "label");
        add(label, "group", group);
        add(label, "text", clip[name]);
      }
    });
    return `<?xml version="1.0" encoding="utf-8"?>\n${new XMLSerializer().serializeToString(file)}\n`;
  }

  function show() {
    const [match, another] = chosen();
    for (const box of boxes) {
      box.value = another ? "" : (times.get(match)[box.name] ?? "");
      box.parentNode.hidden = Boolean(another) || !match.periods.some(([period]) => `${period}` === box.name);
    }
  }

  for (const box of boxes) {
    box.oninput = () => {
      const [match] = chosen();
      if (box.validity.valid) times.get(match)[box.name] = box.value;
      stored((kept) => kept.setItem(`kick-offs-${match.id}`, JSON.stringify(times.get(match))));
    };
  }
  form.elements.match?.addEventListener("change", show);
  form.onsubmit = (event) => {
    event.preventDefault();
    const [found, kind] = [chosen().flatMap(timed), event.submitter.value];
    save(`${form.dataset.file}.${kind}`, kind === "xml" ? xml(found) : csv([columns, ...found.map((clip) => columns.map((name) => clip[name]))]));
  };
  show();
}
