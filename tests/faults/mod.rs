//! A kill and a full disk at each writing system call of every command that stores or deletes.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod case;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod inject;
#[cfg(target_os = "linux")]
mod table;

#[cfg(not(target_os = "linux"))]
#[test]
#[ignore = "needs Linux"]
fn every_command_outlasts_its_faults() {
    panic!("only Linux lets a test hold another program's system calls");
}
