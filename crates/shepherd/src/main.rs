//! The `shepherd` command.
//!
//! Out of memory, Rust aborts, or panics on starting a thread. The command gives an error and the
//! exit status for "could not tell". A program that embeds the library keeps its own policy.

use std::alloc::{GlobalAlloc, Layout, System};

use signal_hook::consts::SIGABRT;
use signal_hook::low_level;

#[global_allocator]
static ALLOCATOR: ExitWhenExhausted = ExitWhenExhausted;

fn main() -> std::process::ExitCode {
    #[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
    look_up_users_in_files_only();
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        exit_if_exhausted();
        report(panic);
    }));
    // The C library has allocations of its own, and aborts if one fails.
    let on_abort = || {
        exit_if_exhausted();
        let _ = low_level::emulate_default_handler(SIGABRT);
    };
    #[expect(unsafe_code, reason = "installs a signal handler")]
    // SAFETY: the handler only makes system calls.
    let _ = unsafe { low_level::register(SIGABRT, on_abort) };
    shepherd::run_command_line()
}

/// Without `HOME`, the home folder comes from the user database. For that a static glibc would load
/// the machine's NSS modules, and crash in them.
#[cfg(all(target_env = "gnu", target_feature = "crt-static"))]
#[expect(unsafe_code, reason = "the libc crate has no binding")]
fn look_up_users_in_files_only() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: both are C strings, and there is no other thread yet.
    unsafe { __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr()) };
}

/// Tells a crash for lack of memory from a bug.
#[expect(unsafe_code, reason = "a signal handler may not ask the allocator")]
fn exit_if_exhausted() {
    const MORE_THAN_A_STACK: usize = 8 << 20;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
    // SAFETY: the mapping is new, and is never used.
    unsafe {
        match libc::mmap(
            std::ptr::null_mut(),
            MORE_THAN_A_STACK,
            libc::PROT_NONE,
            flags,
            -1,
            0,
        ) {
            libc::MAP_FAILED => exit_exhausted(),
            probe => libc::munmap(probe, MORE_THAN_A_STACK),
        };
    }
}

struct ExitWhenExhausted;

#[expect(
    unsafe_code,
    reason = "only an allocator learns of a failed allocation"
)]
// SAFETY: each method passes its caller's guarantees on to the system's allocator, and none unwinds.
unsafe impl GlobalAlloc for ExitWhenExhausted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        or_exit(unsafe { System.realloc(old, layout, size) })
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(old, layout) }
    }
}

fn or_exit(memory: *mut u8) -> *mut u8 {
    match memory.is_null() {
        true => exit_exhausted(),
        false => memory,
    }
}

/// Neither allocates nor takes a lock.
fn exit_exhausted() -> ! {
    let message = b"error: out of memory; if `ulimit -v` shows a limit, raise the limit\n";
    let _ = rustix::io::write(std::io::stderr(), message);
    low_level::exit(1)
}
