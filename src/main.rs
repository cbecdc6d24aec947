fn main() -> std::process::ExitCode {
    taskrig::cli::main()
}
