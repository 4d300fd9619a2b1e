use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rstest::rstest;

use super::*;

fn sample() -> String {
    let mut ledger = Ledger::default();
    ledger.set(Field::Branch, "refs/heads/topic");
    ledger.set(Field::Worktree, "/srv/topic");
    ledger.allowed_paths = vec!["src/**".into(), "docs/*.{md,png}".into()];
    ledger.render("run", "lane").unwrap()
}

#[test]
fn what_was_not_given_is_blank() {
    let (ledger, fault) = Ledger::parse(&sample());
    assert_eq!(fault, None);
    assert_eq!(ledger.get(Field::Branch), Some("refs/heads/topic"));
    assert_eq!(ledger.get(Field::BaseRef), None);
    assert_eq!(ledger.allowed_paths, ["src/**", "docs/*.{md,png}"]);
}

#[rstest]
#[case::crlf("\n", "\r\n")]
#[case::cr("\n", "\r")]
#[case::blank_lines("\n", "\n\n")]
#[case::stray_spaces("\n", " \t\n  ")]
#[case::no_break_space(": ", ":\u{a0}")]
#[case::no_space("Branch: ", "Branch:")]
#[case::upper_case("Branch", "BRANCH")]
#[case::snake_case("Allowed paths", "allowed_paths")]
#[case::bold("Branch:", "**Branch:**")]
#[case::bold_label("Branch:", "**Branch**:")]
#[case::other_bullet("- ", "* ")]
#[case::no_bullets("- ", "")]
#[case::code_span("/srv/topic", "`/srv/topic`")]
#[case::quotes("/srv/topic", "\"/srv/topic\"")]
#[case::bare_globs("`", "")]
#[case::inline_list("\n  - `src/**`\n  - ", " src/**, ")]
#[case::flat_list("  - ", "- ")]
#[case::own_field("- Tested", "- Ticket: 12\n- Tested")]
#[case::comment("- Tested", "<!--\n- Branch: other\n-->\n- Tested")]
#[case::notes("from here on.", "\n- Branch: other")]
#[case::italic("Allowed paths:", "*Allowed paths:*")]
#[case::bold_italic("Allowed paths:", "***Allowed paths:***")]
#[case::underscores("Branch:", "__Branch:__")]
#[case::space_in_bold("Allowed paths:", "**Allowed paths: **")]
#[case::tight_bullet("- Allowed paths:", "-**Allowed paths:**")]
#[case::typed_bullet("- ", "• ")]
#[case::smart_quotes("/srv/topic", "“/srv/topic”")]
#[case::smart_glob("`src/**`", "“src/**”")]
#[case::value_on_next_line("Branch: ", "Branch:\n  ")]
#[case::value_as_item("Branch: ", "Branch:\n  - ")]
#[case::hash_comment("  - `src", "  # the parser\n  - `src")]
#[case::comment_before("  - `src", "  <!-- why --> - `src")]
#[case::comment_after("/srv/topic", "/srv/topic <!-- moved -->")]
#[case::empty_bullet("- Tested", "  *\n- Tested")]
#[case::rule("- Tested", "***\n- Tested")]
fn everyday_edits_change_nothing(#[case] from: &str, #[case] to: &str) {
    assert!(sample().contains(from));
    assert_eq!(
        Ledger::parse(&sample().replace(from, to)),
        Ledger::parse(&sample())
    );
}

#[rstest]
#[case(
    "Allowed paths",
    "Alowed paths",
    "\"Alowed paths\" is no field, and \"Allowed paths\" is missing"
)]
#[case(
    "- Owner:",
    "- Branch: x",
    "line 11: \"Branch\" is already given on line 8"
)]
#[case("format: 1", "format: 2", "has format 2")]
#[case("`src/**`", "[a", "line 17: the allowed path \"[a\" is no glob")]
#[case("/srv/topic", "\"/srv", "is not one quoted string")]
#[case("Allowed paths:", "Allowed paths", "\"Allowed paths\" needs a colon")]
#[case("- Owner:", "<!--", "has no \"Allowed paths:\"")]
#[case("  - `docs", "  Do not touch:\n  - `docs", "does not look like a path")]
#[case("`src/**`", "`src/**` (the parser)", "does not look like a path")]
#[case("  - `src", "  <!--\n  - `src", "line 17: the comment is never closed")]
#[case("  - `src", "# parser\n  - `src", "leaves \"Allowed paths\" blank")]
#[case("  - `src", "- Code:\n  - `src", "leaves \"Allowed paths\" blank")]
#[case(
    "- Tested",
    "**Forbidden**\n- secret\n- Tested",
    "not listed like the path above"
)]
#[case(
    "- Tested",
    "  - Forbidden\n    - secret\n- Tested",
    "not listed like the path above"
)]
#[case("`src/**`", r"src/\*\*", "with / between folders")]
#[case("target:", "target = release", "\"Integration target\" is missing")]
#[case("- Integration", "  - Integraton", "\"Integration target\" is missing")]
#[case(":", "", "holds no field")]
fn an_ambiguous_edit_is_named(#[case] from: &str, #[case] to: &str, #[case] expected: &str) {
    let fault = Ledger::parse(&sample().replace(from, to)).1.unwrap();
    assert!(fault.message.contains(expected), "{fault}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_value_reads_back(
        value in r#"(?s)([ \n\r`"'*#:,{}\\-]|Branch|<!--|.){1,8}"#,
        glob in r#"([ \n`"',:#a-]|\*|\{a,b\}|Owner:|<!--){0,6}x"#,
    ) {
        let mut ledger = Ledger::default();
        ledger.set(Field::Worktree, &value);
        ledger.allowed_paths.push(glob);
        let (read, fault) = Ledger::parse(&ledger.render("run", "lane").unwrap());
        prop_assert_eq!(fault, None);
        prop_assert_eq!(read.get(Field::Worktree), Some(value.as_str()));
        prop_assert_eq!(read.get(Field::Branch), None);
        prop_assert_eq!(read.allowed_paths, ledger.allowed_paths);
    }
}
