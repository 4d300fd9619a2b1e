//! Tells from a failed command's last words that the jail refused it a write, and what would help.

use std::path::{Path, PathBuf};

use super::{Grant, RunReport};
use crate::base::context::Context;
use crate::base::text::{display_path, quote_bytes};

/// As a read-only mount, Landlock and Seatbelt put it.
const REFUSALS: [&str; 3] = [
    "read-only file system",
    "permission denied",
    "operation not permitted",
];

impl RunReport {
    /// The kernel does not tell what it refused, so this goes by the end of the command's `output`.
    pub fn advise(&mut self, context: &Context, output: &str) {
        let Some(path) = refused_path(output).filter(|_| !self.ok && self.enforced) else {
            return;
        };
        let binding = |path: &Path| self.bindings.iter().find(|it| path.starts_with(&it.root));
        let help = match path.as_deref().map(|it| (it, binding(it))) {
            Some((_, Some(binding))) if binding.grant == Grant::ReadWrite => return,
            Some((path, Some(binding))) => format!(
                " to {}; {} is read-only, and --scratch takes only folders outside the bindings",
                display_path(path),
                binding.name
            ),
            Some((path, None)) => {
                let folder = scratch_for(context, path);
                let first = if folder.is_dir() {
                    ""
                } else {
                    "create the folder and "
                };
                format!(
                    " to {}; if that is a cache, {first}add --scratch {}",
                    display_path(path),
                    quote_bytes(folder.as_os_str())
                )
            }
            None => "; if it needs a cache, add --scratch with that folder".into(),
        };
        self.advice = Some(format!(
            "the command seems to have been refused a write{help}"
        ));
    }
}

/// `None` if nothing was refused, and `Some(None)` if no absolute path was named.
fn refused_path(output: &str) -> Option<Option<PathBuf>> {
    let is_refusal = |line: &&str| REFUSALS.iter().any(|it| line.to_lowercase().contains(it));
    let line = output.lines().rfind(is_refusal)?;
    let words = line.split([' ', '\'', '"', '`', '‘', '’']);
    // A shell or a tool starts its message with its own path.
    let mut paths = words.skip(1).filter(|it| it.starts_with('/'));
    Some(
        paths
            .next()
            .map(|it| it.trim_end_matches([':', ',']).into()),
    )
}

/// The nearest folder that exists, unless that holds the user's home, which is too much to open.
fn scratch_for(context: &Context, path: &Path) -> PathBuf {
    let homes = [
        context.user_folder(),
        context.home().ok().map(|it| it.path().to_owned()),
    ];
    let is_narrow = |folder: &&Path| !homes.iter().flatten().any(|it| it.starts_with(folder));
    let narrow = || path.ancestors().take_while(is_narrow);
    let folder = narrow().find(|it| it.is_dir()).or(narrow().last());
    folder.unwrap_or(path).to_owned()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(
        "/bin/sh: 1: cannot create /c/x: Read-only file system",
        Some(Some("/c/x"))
    )]
    #[case(
        "mkdir: cannot create directory ‘/c/x’: Permission denied\nfailed",
        Some(Some("/c/x"))
    )]
    #[case(
        "OSError: [Errno 30] Read-only file system: '/c/x'",
        Some(Some("/c/x"))
    )]
    #[case("Error: EROFS: read-only file system, open '/c/x'", Some(Some("/c/x")))]
    #[case("Caused by:\n  Read-only file system (os error 30)", Some(None))]
    #[case("/c/x: No such file or directory", None)]
    fn a_refusal_is_read_in_any_tools_words(
        #[case] output: &str,
        #[case] path: Option<Option<&str>>,
    ) {
        assert_eq!(refused_path(output), path.map(|it| it.map(PathBuf::from)));
    }
}
