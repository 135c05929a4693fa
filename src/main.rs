fn main() -> std::process::ExitCode {
    landgate::cli::main()
}
