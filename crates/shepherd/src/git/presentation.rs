//! How the user has told Git to show a diff on a terminal.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use super::Repository;
use super::config::{is_false, matching};
use crate::base::error::Result;

pub(crate) struct Presentation {
    /// A shell command.
    pub pager: Option<OsString>,
    pub has_colour: bool,
}

impl Repository {
    pub fn diff_presentation(&self) -> Result<Presentation> {
        let keys = r"^(pager\.diff|color\.(diff|ui))$";
        let settings = matching(self.as_configured("config"), keys)?;
        let last = |key: &str| {
            let found = settings.iter().rfind(|(it, _)| it == key.as_bytes());
            found.map(|(_, value)| value.as_deref().unwrap_or(b"true"))
        };
        let is_true = |it: &[u8]| {
            let mut words = ["true", "yes", "on", "1"].iter();
            words.any(|word| it.eq_ignore_ascii_case(word.as_bytes()))
        };
        let for_diff = last("pager.diff");
        let command = for_diff.filter(|it| !is_true(it));
        let named = (self.context().variable("GIT_PAGER").map(OsString::from))
            .or(command.map(|it| OsString::from_vec(it.to_vec())));
        let pager = match named {
            _ if for_diff.is_some_and(is_false) => OsString::new(),
            Some(pager) => pager,
            None => {
                let reply = self.as_configured("var").arg("GIT_PAGER").run()?;
                OsString::from_vec(reply.stdout.trim_ascii_end().to_vec())
            }
        };
        let colour = last("color.diff").or(last("color.ui"));
        Ok(Presentation {
            pager: Some(pager).filter(|it| !it.is_empty() && it != "cat"),
            has_colour: !colour.is_some_and(|it| is_false(it) || it.eq_ignore_ascii_case(b"never")),
        })
    }
}
