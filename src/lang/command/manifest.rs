//! Build files, which say both what the source needs and how it is tested.

use regex::Regex;

use crate::path::{extension, split};

/// Whether `source` differs from `tests` only in versions and in dependencies that it adds for the
/// source, so that it can be used with either side's tests. One that is removed, or added for the
/// tests, can change which tests run.
pub fn only_adds_dependencies(path: &str, source: &str, tests: &str) -> bool {
    let dependency = match (split(path).1, extension(path)) {
        (_, "lock") | ("libs.versions.toml", _) => return true,
        ("pom.xml", _) => r"(?s)<dependency>.*?</dependency>|</?dependencies>",
        (_, "gradle" | "kts") => r"(?m)^\s*(api|implementation|compileOnly|runtimeOnly)\b.*$",
        ("Gemfile", _) | (_, "gemspec") => r"(?m)^(gem|\s*\w+\.add_(runtime_)?dependency)\b.*$",
        (_, "csproj" | "fsproj") => r"<PackageReference [^>]*/>",
        _ => return false,
    };
    let (Ok(dependency), Ok(version)) =
        (Regex::new(dependency), Regex::new(r"\b\d+(\.\d+)+(-SNAPSHOT)?"))
    else {
        return false;
    };
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let [source, tests] = [source, tests].map(|text| version.replace_all(text, ""));
    let known = squeezed(&tests);
    let kept = dependency.replace_all(&source, |found: &regex::Captures| {
        let text = squeezed(&found[0]);
        if known.contains(&text) || text.contains("<scope>test<") { text } else { String::new() }
    });
    squeezed(&kept) == known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_dependency_or_version_follows_the_source() {
        let pom = |version: &str, inner: &str| {
            format!("<project>\n<version>{version}</version>\n{inner}</project>")
        };
        let needs = |scope: &str| {
            format!(
                "<dependencies>\n<dependency>\n<artifactId>a</artifactId>{scope}</dependency>\n</dependencies>\n"
            )
        };
        let base = pom("1.0-SNAPSHOT", "");
        let follows = |source: &str, tests: &str| only_adds_dependencies("pom.xml", source, tests);
        assert!(follows(&pom("1.1", &needs("")), &base));
        assert!(!follows(&base, &pom("1.1", &needs(""))));
        assert!(!follows(&pom("1.1", &needs("<scope>test</scope>")), &base));
        assert!(!follows(
            &pom("1.1", "<properties><skipTests>true</skipTests></properties>"),
            &base
        ));
        assert!(only_adds_dependencies("build.gradle", "a {\n  api 'b:c:1.0'\n}\n", "a {\n}\n"));
    }
}
