//! What the name of a file says, in languages that have no runner of their own here.

use crate::lang::Part;
use crate::path::{extension, split};

/// Extensions of code, by the mark that starts a comment.
const CODE: [(&str, &str); 3] = [
    (
        "//",
        "java kt scala groovy cs fs vb c h cc cpp cxx hh hpp m mm swift php dart zig d sol vue svelte ml clj cljs cljc erl lisp el scm rkt f90 pas adb v gleam hx cu res odin",
    ),
    (
        "#",
        "rb rake pl pm ex exs r R jl cr nim sh bash bats ps1 coffee tcl awk zsh ksh raku gd tf rego",
    ),
    ("--", "lua hs elm sql"),
];
/// Files that tell a build tool or a runner what to test.
const SETTINGS: &str = "pom.xml testng.xml junit-platform.properties build.gradle build.gradle.kts \
    settings.gradle settings.gradle.kts gradle.properties libs.versions.toml build.sbt build.xml mvnw gradlew \
    maven.config jvm.config Gemfile Gemfile.lock Rakefile .rspec spec_helper.rb rails_helper.rb test_helper.rb \
    composer.json composer.lock phpunit.xml phpunit.xml.dist mix.exs mix.lock test_helper.exs Package.swift \
    pubspec.yaml CMakeLists.txt Makefile meson.build Directory.Build.props mocha.opts jasmine.json";

/// The mark that starts a comment, if the file is code.
pub fn comment(path: &str) -> Option<&'static str> {
    let fits = |list: &str| list.split(' ').any(|known| known == extension(path));
    CODE.iter().find(|(_, list)| fits(list)).map(|(mark, _)| *mark)
}

pub fn is_settings(path: &str) -> bool {
    let name = split(path).1;
    SETTINGS.split(' ').any(|known| known == name)
        || [".mocharc.", "karma.conf.", "ava.config."].iter().any(|start| name.starts_with(start))
        || matches!(extension(path), "csproj" | "fsproj" | "runsettings" | "gemspec" | "gradle")
}

pub fn part(path: &str) -> Option<Part> {
    if is_settings(path) {
        return Some(Part::Harness);
    }
    comment(path)?;
    let (folder, name) = split(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let ends = |endings: &[&str]| endings.iter().any(|ending| stem.ends_with(ending));
    // `OpenApiSpec` and `AbTest` are tests only in a folder for tests, such as `Cart.Tests`.
    let is_for_tests = |name: &str| {
        name.ends_with("Test")
            || name.ends_with("Tests")
            || matches!(name, "test" | "tests" | "spec" | "it" | "testFixtures")
    };
    let among_tests = folder.split('/').any(is_for_tests) && !path.contains("src/main/");
    let named =
        stem.starts_with("Test") || ends(&["Test", "Tests", "TestCase", "IT", "Spec", "Suite"]);
    if among_tests && (named || stem.starts_with("test_"))
        || ends(&["_test", "_spec", "_unittest", ".test", ".spec"])
        || extension(path) == "bats"
    {
        Some(Part::Test)
    } else {
        Some(if among_tests { Part::Harness } else { Part::Code })
    }
}
