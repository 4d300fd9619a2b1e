//! The templates, styles and scripts in the binary, and how text gets into a page.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde};
use minijinja::{Environment, HtmlEscape, Value};

use crate::base::error::{Code, Error};
use crate::base::template::{self, embedded};
use crate::base::text::{self, ShellCommand, is_terminal_control};

macro_rules! files {
    ($($name:literal)*) => { [$(($name, embedded!(concat!("web/", $name)))),*] };
}

const TEMPLATES: &[(&str, &str)] = &files!(
    "layout.html" "parts.html" "failure.html" "board.html" "map.html" "lane.html" "checks.html"
    "new.html" "land.html" "cleanup.html" "plan.html" "snapshot.html" "settings.html"
    "files.html" "lines.html" "compare.html" "attempts.html"
);

const ASSETS: &[(&str, &str)] = &files!(
    "base.css" "parts.css" "board.css" "diff.css" "page.js" "live.js" "morph.js" "icon.svg"
);

/// The content type and the text.
pub(super) fn asset(name: &str) -> Option<(&'static str, &'static str)> {
    let (_, text) = ASSETS.iter().find(|(it, _)| *it == name)?;
    let kind = match name.rsplit('.').next()? {
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    Some((kind, text))
}

/// Every value is escaped as HTML, since the templates' names end in `.html`.
pub(super) fn templates() -> Result<Environment<'static>, minijinja::Error> {
    let mut pages = template::environment()?;
    let mut syntax = SyntaxConfig::builder();
    pages.set_syntax(syntax.trim_blocks(true).lstrip_blocks(true).build()?);
    for (name, source) in TEMPLATES {
        pages.add_template(name, source)?;
    }
    pages.set_formatter(|out, state, value| match value.as_str() {
        Some(text) if !value.is_safe() && text.contains(is_unseen) => {
            minijinja::escape_formatter(out, state, &spell_out(text).into())
        }
        _ => minijinja::escape_formatter(out, state, value),
    });
    // For a value that comes back in a form, or goes to the clipboard.
    pages.add_filter("exact", |text: &str| {
        Value::from_safe_string(HtmlEscape(text).to_string().replace('\r', "&#13;"))
    });
    pages.add_filter("counted", text::count);
    pages.add_filter("size", text::size);
    pages.add_filter("age", text::age);
    pages.add_filter("seconds", |time: &str| {
        time.parse().map_or(0, jiff::Timestamp::as_second)
    });
    pages.add_filter("shell", |Serde(words): Serde<Vec<String>>| {
        ShellCommand::of(words).to_string()
    });
    pages.add_function("url", |path: &str, fields: Kwargs| {
        let pair = |name| Ok((name, fields.get::<Value>(name)?.to_string()));
        let pairs: Result<Vec<_>, minijinja::Error> = fields.args().map(pair).collect();
        pairs.map(|it| url(path, it.iter().map(|(name, value)| (*name, &**value))))
    });
    Ok(pages)
}

pub(super) fn cannot_render(error: minijinja::Error) -> Error {
    Error::new(Code::InvalidFile, "cannot render the page").because(error)
}

/// Empty values are left out.
pub(super) fn url<'a>(path: &str, fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
    let mut query = form_urlencoded::Serializer::new(String::new());
    match query.extend_pairs(fields).finish() {
        query if query.is_empty() => path.to_owned(),
        query => format!("{path}?{}", query.replace("%2F", "/")),
    }
}

/// A browser hides these, or lets them reorder the code that a reviewer is reading.
fn is_unseen(c: char) -> bool {
    is_terminal_control(c) && !matches!(c, '\n' | '\t')
}

fn spell_out(text: &str) -> String {
    let spell = |c: char| match is_unseen(c) {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(spell).collect()
}

/// A command's output as a terminal would leave it: no colours, and each line as last drawn.
pub(super) fn plain_log(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let last_drawn = |line: &str| {
        let drawn = line.trim_end_matches('\r').rsplit('\r').next();
        anstream::adapter::strip_str(drawn.unwrap_or_default()).to_string()
    };
    Vec::from_iter(text.split('\n').map(last_drawn)).join("\n")
}

#[cfg(test)]
mod tests {
    use minijinja::context;

    use super::*;

    fn render(source: &str, text: &str) -> String {
        let pages = templates().unwrap();
        (pages.render_named_str("it.html", source, context! { text })).unwrap()
    }

    #[test]
    fn a_value_stays_visible_text() {
        assert_eq!(
            render("{{ text }}", "<b>\"\u{202e}\t\n"),
            "&lt;b&gt;&quot;\\u{202e}\t\n"
        );
        assert_eq!(
            render("{{ text|exact }}", "\"\r\u{1b}"),
            "&quot;&#13;\u{1b}"
        );
    }

    #[test]
    fn a_name_cannot_add_a_field_to_a_url() {
        let url = url("/lane", [("name", "a/b&c=#d"), ("tab", "")]);
        assert_eq!(url, "/lane?name=a/b%26c%3D%23d");
    }

    #[test]
    fn a_log_loses_its_colours_and_its_progress_bars() {
        let log = plain_log(b"\x1b[32mok\x1b[0m\r\n10%\r100%\n\xff");
        assert_eq!(log, "ok\n100%\n\u{fffd}");
    }
}
