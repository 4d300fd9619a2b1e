mod edits;
mod hosts;
#[cfg(target_os = "linux")]
mod kernel;
