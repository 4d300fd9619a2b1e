//! The part of the user's Git configuration that comes from the environment. Containers set
//! `safe.directory` this way.

use std::ffi::OsString;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};

const FILES: [&str; 2] = ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];
const SWITCHES: [&str; 2] = ["GIT_CONFIG_NOSYSTEM", "GIT_ATTR_NOSYSTEM"];
const COUNT: &str = "GIT_CONFIG_COUNT";

/// A value may be a credential, so `Debug` shows none.
#[derive(Default)]
pub(super) struct UserConfig {
    /// The variables that say which files Git reads.
    pub files: Vec<(OsString, OsString)>,
    /// The keys and values that `GIT_CONFIG_COUNT` counts.
    pub settings: Vec<(OsString, OsString)>,
}

impl UserConfig {
    pub fn of(context: &Context) -> Result<Self> {
        let var_os = |name: &str| context.variable(name).map(OsString::from);
        // Git is started in other folders than this one.
        let absolute = |path: OsString| std::path::absolute(&path).map_or(path, Into::into);
        let files = FILES.map(|name| Some((name.into(), absolute(var_os(name)?))));
        let switches = SWITCHES.map(|name| Some((name.into(), var_os(name)?)));

        let invalid = |message| Error::new(Code::InvalidValue, message);
        let count = var_os(COUNT).map(|it| it.to_string_lossy().trim().to_owned());
        let count = count.filter(|it| !it.is_empty()).map_or(Ok(0), |count| {
            (count.parse::<usize>())
                .map_err(|_| invalid(format!("{COUNT} is {count:?}, not a number")))
        })?;
        let read = |name: String| {
            var_os(&name)
                .ok_or_else(|| invalid(format!("{COUNT} is {count}, but {name} is not set")))
        };
        let setting = |position| {
            let key = read(format!("GIT_CONFIG_KEY_{position}"))?;
            Ok((key, read(format!("GIT_CONFIG_VALUE_{position}"))?))
        };
        Ok(Self {
            files: files.into_iter().chain(switches).flatten().collect(),
            settings: (0..count).map(setting).collect::<Result<_>>()?,
        })
    }
}

impl std::fmt::Debug for UserConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UserConfig").finish_non_exhaustive()
    }
}
