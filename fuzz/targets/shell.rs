#![no_main]

// The command is only read, never run. Its globs are matched against this folder.
libfuzzer_sys::fuzz_target!(|command: &str| {
    huddle::fuzzing::shell(command, concat!(env!("CARGO_MANIFEST_DIR"), "/targets").as_ref());
});
