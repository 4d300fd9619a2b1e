//! Random steps for the property tests.

use gitfixture::{Flag, Step};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

fn one_of(words: &'static [&'static str]) -> impl Strategy<Value = String> {
    select(words).prop_map(str::to_owned)
}

fn config(settings: &'static [(&'static str, &'static str)]) -> impl Strategy<Value = Step> {
    select(settings).prop_map(|(key, value)| Step::Config {
        key: key.into(),
        value: value.into(),
    })
}

/// One or a few steps. Edits often come staged or committed, so that clean states are common too.
pub fn actions() -> impl Strategy<Value = Vec<Step>> {
    let is_case_sensitive = gitfixture::Need::CaseSensitive.is_met();
    let paths = select(vec![
        "a.txt",
        if is_case_sensitive { "A.TXT" } else { "B.TXT" },
        "run.sh",
        "link",
        "src/lib.txt",
        "src/\"new\n",
        "src.txt",
    ])
    .prop_map(str::to_owned);
    let edit = paths.prop_flat_map(|path| {
        let at = move || path.clone();
        let text = one_of(&["alpha\n", "omega\n", "a\r\nb\r\n", "nul\0\r\n", ""]);
        let flag = select(&[Flag::AssumeUnchanged, Flag::SkipWorktree][..]);
        let step = prop_oneof![
            6 => (Just(at()), text, any::<bool>()).prop_map(|(path, text, keep_mtime)| Step::Write { path, text, keep_mtime }),
            4 => Just(Step::HideEdit { path: at() }),
            3 => (Just(at()), one_of(&["644", "755", "744", "655"])).prop_map(|(path, mode)| Step::Chmod { path, mode }),
            2 => (Just(at()), one_of(&["a.txt", "nowhere"])).prop_map(|(path, target)| Step::Symlink { path, target }),
            2 => Just(Step::Remove { path: at() }),
            2 => Just(Step::Touch { path: at() }),
            1 => (Just(at()), flag).prop_map(|(path, flag)| Step::Flag { path, flag }),
        ];
        let commit = Step::Commit { files: [].into() };
        let follow_up = [Step::Stage { path: at() }, commit];
        (step, select(&[0usize, 0, 1, 2, 2, 2][..])).prop_map(move |(step, kept)| [&[step], &follow_up[..kept]].concat())
    });
    let setting = config(&[
        ("core.trustctime", "false"),
        ("core.checkStat", "minimal"),
        ("core.fileMode", "false"),
        ("core.untrackedCache", "true"),
        ("core.splitIndex", "true"),
        ("status.showUntrackedFiles", "no"),
    ]);
    prop_oneof![4 => edit, 1 => setting.prop_map(|step| vec![step])]
}

/// A change to what Git ignores or converts, or to the folders that it searches.
pub fn surroundings() -> impl Strategy<Value = Vec<Step>> {
    let write = |paths, texts| {
        (one_of(paths), one_of(texts)).prop_map(|(path, text)| Step::Write {
            path,
            text,
            keep_mtime: false,
        })
    };
    const IGNORE_FILES: &[&str] = &[
        ".gitignore",
        "src/.gitignore",
        "new/.gitignore",
        "{main}/.git/info/exclude",
    ];
    const ATTRIBUTE_FILES: &[&str] = &[
        ".gitattributes",
        "src/.gitattributes",
        "{main}/.git/info/attributes",
    ];
    const NEW_FILES: &[&str] = &[
        "x.log",
        "src/x.log",
        "new/x.log",
        "new/deep/y",
        "new/deep/er/z",
        "src/.git/x",
    ];
    let step = prop_oneof![
        3 => write(IGNORE_FILES, &["*.log\n", "deep/\n", "*\n", "!x.log\n", ""]),
        2 => write(ATTRIBUTE_FILES, &["* text\n", "* -text\n", "* text=auto eol=crlf\n", "* ident\n"]),
        4 => write(NEW_FILES, &["one\n", "two\n"]),
        1 => config(&[("core.autocrlf", "true"), ("core.excludesFile", "run.sh")]),
    ];
    step.prop_map(|step| vec![step])
}

/// One file's committed text, the rules that come into force later, and its text on disk.
pub fn conversions() -> impl Strategy<Value = Vec<Step>> {
    const TEXTS: &[&str] = &[
        "a\nb\n",
        "a\r\nb\r\n",
        "a\r\nb\n",
        "a\rb\r\n",
        "\x01\r\n",
        "\x01\n",
        "\0\r\n",
        "\0\n",
        "$Id$\r\n",
        "$Id: x $\n",
        "A\nB\n",
    ];
    let rule = one_of(&[
        "text",
        "-text",
        "text=auto",
        "eol=lf",
        "eol=crlf",
        "crlf",
        "-crlf",
        "crlf=input",
        "text=odd",
        "binary",
        "ident",
        "-ident",
        "filter=upper",
        "filter=undefined",
    ]);
    let file = (
        one_of(TEXTS),
        vec(rule, 0..3),
        prop::option::of(one_of(TEXTS)),
    );
    let setting = config(&[
        ("core.autocrlf", "false"),
        ("core.autocrlf", "true"),
        ("core.autocrlf", "input"),
        ("core.eol", "crlf"),
    ]);
    (vec(file, 1..12), setting).prop_map(|(files, setting)| {
        let write = |path, text| Step::Write {
            path,
            text,
            keep_mtime: false,
        };
        let files = files
            .into_iter()
            .enumerate()
            .map(|(n, file)| (format!("f{n}"), file));
        let files: Vec<_> = files.collect();
        let committed = files
            .iter()
            .map(|(name, (text, ..))| (name.clone(), text.clone()));
        let rules = files
            .iter()
            .map(|(name, (_, rules, _))| format!("{name} {}\n", rules.join(" ")));
        let mut steps = vec![
            Step::Commit {
                files: committed.collect(),
            },
            Step::Config {
                key: "filter.upper.clean".into(),
                value: "tr a-z A-Z".into(),
            },
            write("{common_dir}/info/attributes".into(), rules.collect()),
            setting,
        ];
        steps.extend(
            files
                .into_iter()
                .filter_map(|(name, (.., text))| Some(write(name, text?))),
        );
        steps
    })
}
