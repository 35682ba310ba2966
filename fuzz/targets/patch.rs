#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| huddle::fuzzing::patch(text));
