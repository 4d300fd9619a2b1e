//! Keeps a child from changing any file's times.
//!
//! When Git is about to write an object that an alternate store already has, Git touches that
//! store's file instead. If the touch fails, Git writes a copy to its own store.

/// Runs `work` on a thread whose children may not set file times. Where the kernel has no such
/// filter, the children run freely, which costs an mtime, not data.
pub(crate) fn with_timestamps_frozen<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let frozen = || {
        #[cfg(target_os = "linux")]
        let _ = freeze_this_thread();
        work()
    };
    crate::base::scheduler::both(frozen, || ()).0
}

#[cfg(target_os = "linux")]
fn freeze_this_thread() -> seccompiler::Result<()> {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let calls = [
        libc::SYS_utimensat,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_utime,
    ];
    let filter = SeccompFilter::new(
        calls.into_iter().map(|call| (call, Vec::new())).collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
}
