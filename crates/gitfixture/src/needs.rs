//! Macros that mark a test as ignored when its outside tool was missing at build time.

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
            (#[$d kind:meta] $d($d test:tt)*) => { #[$d kind] #[ignore = $reason] $d($d test)* };
        }
    };
}

gate! {
    /// Wraps one test that needs `git-lfs` on `PATH`.
    needs_lfs, has_lfs, "needs git-lfs", $
}
gate! {
    /// Wraps one test that needs [`current_git`](crate::current_git).
    needs_current_git, has_current_git, "needs Git 2.54 or later", $
}
gate! {
    /// Wraps one test that needs [`old_git`](crate::old_git).
    needs_old_git, has_old_git, "needs Git 2.39 or earlier", $
}
gate! {
    /// Wraps one test that needs `unshare` and unprivileged user namespaces.
    needs_user_namespaces, has_user_namespaces, "needs user namespaces", $
}
gate! {
    /// Wraps one test that must run as root, on a Linux with user namespaces.
    needs_root, has_root, "needs root", $
}
gate! {
    /// Wraps one test that needs `strace` on `PATH`.
    needs_strace, has_strace, "needs strace", $
}
