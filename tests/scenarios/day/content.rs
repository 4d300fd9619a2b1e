//! The project's files. Each line that anybody writes has a *mark*, such as `#017`, that no other has.

use std::collections::{BTreeMap, BTreeSet};

pub type Mark = String;
pub type Marks = BTreeSet<Mark>;

/// By path, the texts under `src`, where all the work is done.
pub type Files = BTreeMap<String, String>;

/// The one required check. `east` and `west` pass apart, and fail together.
pub const CHECK: &str = "\
test ! -e \"$HOME/outage\" && ! grep -rq bugs src && ! { grep -rq east src && grep -rq west src; }
";

/// What [`CHECK`] answers when there is no outage.
pub fn passes(files: &Files) -> bool {
    let has = |word| files.values().any(|text| text.contains(word));
    !(has("bugs") || (has("east") && has("west")))
}

pub fn mark(number: usize) -> Mark {
    format!("#{number:03}")
}

pub fn marks_in(text: &str) -> impl Iterator<Item = Mark> {
    let words = text.split_whitespace();
    words.filter(|it| it.starts_with('#')).map(str::to_owned)
}

pub fn marks_of(files: &Files) -> Marks {
    files.values().flat_map(|text| marks_in(text)).collect()
}
