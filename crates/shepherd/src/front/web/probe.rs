//! What the fuzzer holds the page's patches to.

use serde_json::{Value, json};

use super::highlight::Language;
use super::patch::{mark, parse};

/// The text is a file's name, its old content and its new, with NULs between. Every line that is
/// shown is the line of that number, in full, and only unchanged lines are left out.
pub(crate) fn patch(text: &str) -> Option<()> {
    let mut parts = text.splitn(3, '\0');
    let (language, old) = (Language::of(parts.next()?), parts.next()?);
    mark(&parse(old), language);
    let new = parts.next()?;
    let patch = format!("diff --git a/x b/x\n{}", diffy::create_patch(old, new));
    let shown = json!(mark(&parse(&patch), language));
    let unchanged = [(0, old, "removed"), (1, new, "added")].map(|(side, file, changed)| {
        let mut lines = Vec::from_iter(file.split_terminator('\n').map(Some));
        for line in shown.as_array().into_iter().flatten() {
            let Some(number) = line["numbers"][side].as_u64() else {
                continue;
            };
            let real = &mut lines[number as usize - 1];
            let spans = line["spans"].as_array().into_iter().flatten();
            let text = String::from_iter(spans.map(|it| &it["text"]).filter_map(Value::as_str));
            let rest = real.and_then(|it| it.strip_prefix(&text));
            let cut = rest.map(str::len).unwrap_or(usize::MAX);
            let hides_cr = rest.is_some_and(|it| it.ends_with('\r')) && line["cut"] == cut - 1;
            assert!(line["cut"] == cut || hides_cr, "{line} is not {real:?}");
            real.take_if(|_| line["kind"] == changed);
        }
        Vec::from_iter(lines.into_iter().flatten())
    });
    assert_eq!(unchanged[0], unchanged[1]);
    (old != new).then_some(())
}
