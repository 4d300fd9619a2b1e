//! Macros that mark a test as ignored when what it needs was missing at build time.

macro_rules! gate {
    ($(#[$doc:meta])* $name:ident, $found:ident, $reason:literal, $d:tt) => {
        $(#[$doc])*
        #[cfg($found)]
        #[macro_export]
        macro_rules! $name {
            ($d($d test:tt)*) => { $d($d test)* };
        }

        $(#[$doc])*
        #[cfg(not($found))]
        #[macro_export]
        macro_rules! $name {
            // Last, because rstest gives what stands before a `#[case]` to that case alone.
            ($d($d(#[$d attribute:meta])* fn $d test:ident $d arguments:tt $d body:block)*) => {
                $d($d(#[$d attribute])* #[ignore = $reason] fn $d test $d arguments $d body)*
            };
        }
    };
}

gate! {
    /// Wraps tests that need [`old_git`](crate::old_git).
    needs_old_git, has_old_git, "needs Git 2.39", $
}
gate! {
    /// Wraps tests that need `unshare` and unprivileged user namespaces.
    needs_user_namespaces, has_user_namespaces, "needs user namespaces", $
}
gate! {
    /// Wraps tests that must run as root, on a Linux with user namespaces.
    needs_root, has_root, "needs root", $
}
gate! {
    /// Wraps tests that need `strace` on `PATH`.
    needs_strace, has_strace, "needs strace", $
}
gate! {
    /// Wraps tests that need `tmux` on `PATH`.
    needs_tmux, has_tmux, "needs tmux", $
}
gate! {
    /// Wraps tests that need `tmux`, `zsh` and `fish` on `PATH`.
    needs_shells, has_shells, "needs tmux, zsh and fish", $
}
gate! {
    /// Wraps tests that need tmux, [`node`](crate::node) and the packages of `tests/peers`.
    needs_peers, has_peers, "needs tmux, Node.js and the packages of tests/peers", $
}
gate! {
    /// Wraps tests that need `gh`, [`node`](crate::node) and the packages of `tests/peers`.
    needs_gh, has_gh, "needs gh, Node.js and the packages of tests/peers", $
}
gate! {
    /// Wraps tests that need `chromium` and `chromedriver` on `PATH`.
    needs_chromium, has_chromium, "needs Chromium and ChromeDriver", $
}
gate! {
    /// Wraps tests that need [`Need::NonUtf8Names`](crate::Need::NonUtf8Names).
    needs_non_utf8_names, has_non_utf8_names, "needs a disk that takes names that are not UTF-8", $
}
gate! {
    /// Wraps tests that need [`Need::CaseSensitive`](crate::Need::CaseSensitive).
    needs_case_sensitivity, has_case_sensitivity, "needs a case-sensitive disk", $
}
