//! The `shepherd` command.

fn main() -> std::process::ExitCode {
    shepherd::run_command_line()
}
