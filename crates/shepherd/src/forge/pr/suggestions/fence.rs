//! Finds the suggestion that a reader of the rendered comment sees.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Malformed {
    Unclosed,
    Several,
}

/// The suggested lines, without their line ends. No lines at all is a deletion.
pub(crate) fn suggestion_in(comment: &str) -> Result<Option<Vec<String>>, Malformed> {
    // CommonMark's three line ends, of which the parser does not always honour a lone CR.
    let comment = comment.replace("\r\n", "\n").replace('\r', "\n");
    let (mut found, mut open_quotes, mut is_hidden) = (None, 0, false);
    let mut events = Parser::new(&comment).into_offset_iter();
    while let Some((event, block)) = events.next() {
        match event {
            // A quoted suggestion is somebody else's.
            Event::Start(Tag::BlockQuote(_)) => open_quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => open_quotes -= 1,
            Event::Html(html) => is_hidden = is_in_comment_after(&html, is_hidden),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info)))
                if info.eq_ignore_ascii_case("suggestion") && open_quotes == 0 && !is_hidden =>
            {
                let (mut text, mut text_end) = (String::new(), None);
                while let Some((Event::Text(piece), span)) = events.next() {
                    text.push_str(&piece);
                    text_end = Some(span.end);
                }
                // The parser ends an open block silently, which would take prose for code.
                let rest = comment.get(text_end.unwrap_or(block.start)..block.end);
                let rest = rest.unwrap_or_default().lines();
                if !(rest.skip(usize::from(text_end.is_none()))).any(|it| it.contains(['`', '~'])) {
                    return Err(Malformed::Unclosed);
                }
                if (found.replace(text.lines().map(str::to_owned).collect())).is_some() {
                    return Err(Malformed::Several);
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

/// A browser's comment can outlast the Markdown block that opened the comment.
fn is_in_comment_after(html: &str, was_in_comment: bool) -> bool {
    match html.rfind("<!--") {
        Some(start) => !html[start..].contains("-->"),
        None => was_in_comment && !html.contains("-->"),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("```suggestion\na\n  b\n```", &["a", "  b"])]
    #[case("Try:\r\n```suggestion\r\na\r\n```\r\nThanks", &["a"])]
    #[case("```suggestion\n```", &[])]
    #[case("```suggestion\n\n```", &[""])]
    #[case("````suggestion\n```sh\nls\n```\n````", &["```sh", "ls", "```"])]
    #[case("```suggestion\na\n`````  ", &["a"])]
    #[case("```suggestion\n    ```\n``` x\n~~~\n```", &["    ```", "``` x", "~~~"])]
    #[case("  ~~~ suggestion\n   a\n b\n\tc\n  ~~~", &[" a", "b", "  c"])]
    #[case("```rust\nold\n```\n<!-- x -->\n```suggestion\n<!-- y\n```", &["<!-- y"])]
    #[case("1. Try:\n\n    ```suggestion\n      a\n    ```", &["  a"])]
    #[case("- ```suggestion\n  \ta\n  ```", &["\ta"])]
    #[case("<details>\n\n```suggestion\n\ta\n```\n</details>", &["\ta"])]
    #[case("> why?\n\n```suggestion\ra\r```", &["a"])]
    fn the_lines_are_exact(#[case] comment: &str, #[case] lines: &[&str]) {
        assert_eq!(suggestion_in(comment).unwrap().unwrap(), lines);
    }

    #[rstest]
    #[case("````md\n```suggestion\na\n```\n````", Ok(None))]
    #[case("> ```suggestion\n> a\n> ```", Ok(None))]
    #[case("<!--\n```suggestion\nunseen\n```\n-->", Ok(None))]
    #[case("<div><!--\n\n```suggestion\nunseen\n```\n-->", Ok(None))]
    #[case("<!-- a --><!--\n--> <!--\n```suggestion\nunseen\n```", Ok(None))]
    #[case::in_pre("<pre>\n\n ```suggestion\n a\n ```\n", Ok(None))]
    #[case::in_instruction("<?-->\n\n```suggestion\na\n```", Ok(None))]
    #[case::in_declaration("<!n\n```suggestion\na\n```", Ok(None))]
    #[case::in_div("<div>\n```suggestion\na\n```", Ok(None))]
    #[case::fenced_after_cr("T\n\r```\n\n```suggestion\na\n```", Ok(None))]
    #[case("```suggestions\na\n```", Ok(None))]
    #[case("```suggestion", Err(Malformed::Unclosed))]
    #[case("- ```suggestion\n  a\nb\n```", Err(Malformed::Unclosed))]
    #[case("````suggestion\na\n```", Err(Malformed::Unclosed))]
    #[case(
        "```suggestion\na\n```\n```suggestion\nb\n```",
        Err(Malformed::Several)
    )]
    fn what_only_looks_like_one_is_not_taken(
        #[case] comment: &str,
        #[case] expected: Result<Option<Vec<String>>, Malformed>,
    ) {
        assert_eq!(suggestion_in(comment), expected);
    }
}
