//! Finds the comments, strings, numbers and keywords in a line of code.
//!
//! A diff shows fragments, which no parser could follow, so this knows only how each language
//! spells those four. A wrong guess costs a colour, and never a character.

use std::ops::Range;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Token {
    Comment,
    String,
    Number,
    Keyword,
    Call,
}

pub(super) struct Language {
    /// Extensions, or whole file names.
    names: &'static str,
    line_comment: Option<&'static str>,
    block_comment: Option<(&'static str, &'static str)>,
    quotes: &'static str,
    keywords: &'static str,
}

const LIKE_C: Language = Language {
    names: "c h cc cpp cxx hpp m cs java kt kts scala swift dart php zig proto",
    line_comment: Some("//"),
    block_comment: Some(("/*", "*/")),
    quotes: "\"'",
    keywords: "abstract auto bool break case catch char class const continue default define do \
        double else enum extends false final finally float fn for fun func function if implements \
        import include int interface let long namespace new null nullptr override package private \
        protected public return sizeof static struct switch template this throw throws true try \
        typedef unsigned using val var virtual void while",
};

const LIKE_SHELL: Language = Language {
    names: "sh bash zsh fish mk makefile dockerfile",
    line_comment: Some("#"),
    block_comment: None,
    quotes: "\"'",
    keywords: "case do done elif else end esac exit export fi for function if in local return set \
        then until while",
};

static LANGUAGES: [Language; 11] = [
    LIKE_C,
    LIKE_SHELL,
    Language {
        names: "rs",
        // A single quote more often starts a lifetime.
        quotes: "\"",
        keywords: "as async await break const continue crate dyn else enum extern false fn for if \
            impl in let loop match mod move mut pub ref return self Self static struct super trait \
            true type unsafe use where while",
        ..LIKE_C
    },
    Language {
        names: "js jsx mjs cjs ts tsx mts cts vue svelte json jsonc",
        quotes: "\"'`",
        keywords: "as async await break case catch class const continue default delete do else \
            enum export extends false finally for from function if implements import in instanceof \
            interface let new null of readonly return static switch this throw true try type typeof \
            undefined var void while yield",
        ..LIKE_C
    },
    Language {
        names: "go",
        quotes: "\"'`",
        keywords: "break case chan const continue default defer else false for func go if import \
            interface map nil package range return select struct switch true type var",
        ..LIKE_C
    },
    Language {
        names: "css scss less",
        line_comment: None,
        keywords: "important import keyframes media",
        ..LIKE_C
    },
    Language {
        names: "sql",
        line_comment: Some("--"),
        keywords: "ALTER AND AS BY CREATE DELETE DROP FROM GROUP INDEX INSERT INTO JOIN KEY NOT \
            NULL ON OR ORDER PRIMARY SELECT SET TABLE UPDATE VALUES WHERE",
        ..LIKE_C
    },
    Language {
        names: "py pyi",
        keywords: "and as assert async await break class continue def del elif else except False \
            finally for from if import in is lambda None not or pass raise return self True try \
            while with yield",
        ..LIKE_SHELL
    },
    Language {
        names: "rb rake gemfile ex exs",
        keywords: "begin case class def defmodule defp do else elsif end ensure false if module nil \
            require rescue return self then true unless when while yield",
        ..LIKE_SHELL
    },
    Language {
        names: "toml yaml yml ini conf cfg tf nix",
        keywords: "false null true",
        ..LIKE_SHELL
    },
    Language {
        names: "html htm xml svg",
        line_comment: None,
        block_comment: Some(("<!--", "-->")),
        quotes: "\"",
        keywords: "",
    },
];

impl Language {
    pub fn of(path: &str) -> Option<&'static Self> {
        let name = path.rsplit(['/', '.']).next()?.to_lowercase();
        (LANGUAGES.iter()).find(|it| it.names.split(' ').any(|it| it == name))
    }

    /// In order. `in_comment` carries a block comment from one line to the next.
    pub fn tokens(&self, line: &str, in_comment: &mut bool) -> Vec<(Range<usize>, Token)> {
        let (mut tokens, mut start) = (Vec::new(), 0);
        while start < line.len() {
            let (length, token) = self.first_token(&line[..start], &line[start..], in_comment);
            tokens.extend(token.map(|it| (start..start + length, it)));
            start += length;
        }
        tokens
    }

    /// The length is above zero, unless `rest` is empty.
    fn first_token(
        &self,
        before: &str,
        rest: &str,
        in_comment: &mut bool,
    ) -> (usize, Option<Token>) {
        if let Some((open, close)) = self.block_comment
            && (*in_comment || rest.starts_with(open))
        {
            let end = rest.find(close).map(|it| it + close.len());
            *in_comment = end.is_none();
            return (end.unwrap_or(rest.len()), Some(Token::Comment));
        }
        // As in `$#` and `https://`, a sign that touches a word starts no comment.
        let is_apart = !before.ends_with(|c: char| is_word(c) || "${:".contains(c));
        if is_apart && self.line_comment.is_some_and(|it| rest.starts_with(it)) {
            return (rest.len(), Some(Token::Comment));
        }
        let first = rest.chars().next().unwrap_or_default();
        if self.quotes.contains(first) {
            return string_length(rest, first).map_or((1, None), |it| (it, Some(Token::String)));
        } else if !is_word(first) {
            return (first.len_utf8(), None);
        }
        let (word, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
        let token = if first.is_ascii_digit() {
            Some(Token::Number)
        } else if !before.ends_with('.') && self.keywords.split(' ').any(|it| it == word) {
            Some(Token::Keyword)
        } else {
            after.starts_with('(').then_some(Token::Call)
        };
        (word.len(), token)
    }
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// `None` if the line does not close the string.
fn string_length(text: &str, quote: char) -> Option<usize> {
    let mut rest = text.char_indices().skip(1);
    while let Some((position, c)) = rest.next() {
        if c == quote {
            return Some(position + 1);
        } else if c == '\\' {
            rest.next();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("a.rs", "fn é<'a>(x: &'a u8) // 1", "Keyword:fn Comment:// 1")]
    #[case(
        "a.py",
        r##"if f("#\"", 2): # no"##,
        r##"Keyword:if Call:f String:"#\"" Number:2 Comment:# no"##
    )]
    #[case("x/Makefile", "echo $# it's", "")]
    #[case(
        "a.TS",
        "a.type /* b\nlet */ let",
        "Comment:/* b Comment:let */ Keyword:let"
    )]
    fn a_language_marks_its_own_tokens(
        #[case] path: &str,
        #[case] code: &str,
        #[case] expected: &str,
    ) {
        let (language, mut in_comment) = (Language::of(path).unwrap(), false);
        let mut found = Vec::new();
        for line in code.lines() {
            let tokens = language.tokens(line, &mut in_comment).into_iter();
            found.extend(tokens.map(|(range, token)| format!("{token:?}:{}", &line[range])));
        }
        assert_eq!(found.join(" "), expected);
    }
}
