fn main() -> std::process::ExitCode {
    teardown::cli::main()
}
