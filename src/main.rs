//! The `huddle` binary.

fn main() -> std::process::ExitCode {
    huddle::run()
}
