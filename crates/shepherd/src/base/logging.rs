//! What `SHEPHERD_LOG=debug` shows: each phase and each child process, with its time.

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Instant;

use regex_lite::Regex;
use tracing::Level;

use super::text::{ShellCommand, escape_controls};

const HIDDEN: &str = "[hidden]";
const SECRET_NAME: &str =
    r"[\w.-]*(?:token|secret|pass|pwd|credential|auth\b|auth[_.-]|cookie|key\b|key[_.-])[\w.-]*";

/// Logs a phase or a child on drop.
pub(crate) struct Timer {
    kind: &'static str,
    what: String,
    start: Instant,
}

impl Timer {
    pub fn of_phase(name: &str, folder: &Path) -> Option<Self> {
        Self::start("phase", || format!("{name} {}", folder.display()))
    }

    /// The environment is never logged. The variables only tell which words are secrets.
    pub fn of_child(
        program: &Path,
        args: &[OsString],
        env: &[(OsString, OsString)],
    ) -> Option<Self> {
        Self::start("child", || without_secrets(program, args, env))
    }

    fn start(kind: &'static str, describe: impl FnOnce() -> String) -> Option<Self> {
        let what = tracing::enabled!(Level::DEBUG).then(describe)?;
        tracing::trace!("starting: {}", escape_controls(&what));
        Some(Self {
            kind,
            what,
            start: Instant::now(),
        })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        let milliseconds = self.start.elapsed().as_secs_f64() * 1e3;
        tracing::debug!(
            "{} {milliseconds:.1} ms: {}",
            self.kind,
            escape_controls(&self.what)
        );
    }
}

/// A command line that is fit to be seen.
pub(crate) fn without_secrets(
    program: &Path,
    args: &[OsString],
    env: &[(OsString, OsString)],
) -> String {
    /// The first group stays, and the rest of a match is hidden.
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let patterns = [
            r#"((?:authorization|cookie): *)[^'"\n]+"#.to_owned(),
            r"(\b(?:bearer|basic) +)\S+".to_owned(),
            r"(://)\S+@".to_owned(),
            r"((?:^|\s)(?:-u|--user)[ =]?)\S+:\S+".to_owned(),
            r"((?:^|\s)-p)\S{6,}".to_owned(),
            r"(\b)(?:gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-)[\w-]{8,}".to_owned(),
            format!(r#"({SECRET_NAME}(?:=|"?: *))(?:"[^"]*"|'[^']*'|[^\s&]+)"#),
            format!(r#"((?:^|\s)[-_]{SECRET_NAME} +)(?:"[^"]*"|'[^']*'|\S+)"#),
        ];
        patterns
            .iter()
            .filter_map(|it| Regex::new(&format!("(?i){it}")).ok())
            .collect()
    });
    static NAME: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("(?i)^{SECRET_NAME}$")).ok());
    let is_secret_name = |name: &str| NAME.as_ref().is_none_or(|it| it.is_match(name));
    // A shorter value would hide innocent words that happen to contain the value.
    let secrets = env
        .iter()
        .filter(|(name, value)| value.len() >= 6 && is_secret_name(&name.to_string_lossy()))
        .filter(|(name, _)| {
            !["PWD", "OLDPWD"].iter().any(|it| name == it)
                && !name.as_encoded_bytes().starts_with(b"GIT_CONFIG_KEY_")
        });
    let secrets: Vec<_> = secrets.map(|(_, value)| value.to_string_lossy()).collect();

    let mut words = vec![program.to_string_lossy().into_owned()];
    for argument in args {
        let follows_flag = words.last().is_some_and(|it| {
            (it.starts_with(['-', '_']) && is_secret_name(it))
                || (matches!(it.as_str(), "-u" | "--user")
                    && argument.as_encoded_bytes().contains(&b':'))
        });
        let mut word = if follows_flag {
            HIDDEN.into()
        } else {
            argument.to_string_lossy().into_owned()
        };
        for secret in &secrets {
            word = word.replace(&**secret, HIDDEN);
        }
        for pattern in PATTERNS.iter() {
            word = pattern
                .replace_all(&word, format!("${{1}}{HIDDEN}"))
                .into_owned();
        }
        words.push(word);
    }
    ShellCommand::of(words).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case(&["https://me:hunter22@example.invalid/x"])]
    #[case(&["--password", "hunter22"])]
    #[case(&["https://me:hunter22/hunter22@example.invalid/x"])]
    #[case(&["-H", "Authorization: token hunter22"])]
    #[case(&["-H", "Cookie: a=b; sid=hunter22"])]
    #[case(&["--pass", "hunter22", "PGPWD=hunter22", "-phunter22"])]
    #[case(&["-u", "me:hunter22", "_authToken", "hunter22"])]
    #[case(&["--api-key=hunter22"])]
    #[case(&["-c", "DB_PASSWORD='a hunter22' make"])]
    #[case(&["-c", "deploy --token hunter22 && make"])]
    #[case(&["-H", "Authorization: Bearer hunter22"])]
    #[case(&["{\"secret\": \"hunter22\"}"])]
    #[case(&["ghp_hunter22hunter22"])]
    #[case(&["echo from-the-environment"])]
    fn no_secret_is_logged(#[case] args: &[&str]) {
        let args: Vec<_> = args
            .iter()
            .chain(&["visible"])
            .map(OsString::from)
            .collect();
        let env = [("GIT_TOKEN".into(), "from-the-environment".into())];
        let line = without_secrets(Path::new("sh"), &args, &env);
        assert!(
            !line.contains("hunter22") && !line.contains("environment"),
            "{line}"
        );
        assert!(
            line.contains(HIDDEN) && line.ends_with(" visible"),
            "{line}"
        );
    }
}
