//! A file says what it needs of the machine, and is skipped where that is missing.

use std::path::Path;

use gitfixture::Need;
use libtest_mimic::Trial;
use serde::Deserialize;

use crate::trial;

/// A file that cannot be read needs nothing, so that its tests run and say what is wrong.
pub fn stated_in(path: &Path) -> Vec<Need> {
    stated(&std::fs::read_to_string(path).unwrap_or_default())
}

fn stated(text: &str) -> Vec<Need> {
    #[derive(Deserialize)]
    struct Header {
        needs: Vec<Need>,
    }
    toml::from_str(text).map_or(Vec::new(), |header: Header| header.needs)
}

/// Such a file passes on Linux, so nothing else would show the omission there.
fn hides_a_need(text: &str) -> bool {
    text.contains("{0xff}") && !stated(text).contains(&Need::NonUtf8Names)
}

pub fn trial() -> Trial {
    trial::new("needs::a_file_that_uses_0xff_says_so".into(), || {
        let step = "steps = [{ do = 'mkdir', path = '{0xff}' }]";
        assert!(hides_a_need(step));
        assert!(!hides_a_need(&format!(
            "needs = ['non-utf8-names']\n{step}"
        )));

        let is_silent = |path: &Path| hides_a_need(&std::fs::read_to_string(path).unwrap());
        let silent = crate::find_files().filter(|(_, path)| is_silent(path));
        let names = Vec::from_iter(silent.map(|(name, _)| name));
        assert!(
            names.is_empty(),
            "add `needs = [\"non-utf8-names\"]` to {names:?}"
        );
    })
}
