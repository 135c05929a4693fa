//! Control flow. A command whose outcome cannot be known forks the path, and both are followed.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::files::{Edit, matches};
use super::options::is_among;
use super::state::{Flow, Paths, State, distinct};
use super::{Session, TooMuch, UNKNOWN, cannot_follow, cost, is_known};
use crate::hook::shell::{self, Arm, Assigned, Assignment, Node, Redirect, Word};
use crate::policy::enforcement::wildcard;

/// A loop over more items than this gets one turn, with its variable unknown.
const MAX_TURNS: usize = 100;
const MAX_DEPTH: usize = 200;

impl Session {
    /// Follow shell source.
    pub fn source(&mut self, text: &str, state: State) -> Result<Paths> {
        self.spend(text.len())?;
        match shell::parse(text) {
            Ok(node) => self.run(&node, state),
            // Most likely another shell's syntax. Without a word of consequence it can do no harm.
            Err(shell::Error::Syntax(..)) if !could_matter(text) => Ok(self.opaque(state)),
            Err(_) if self.in_script => Ok(self.opaque(state)),
            Err(error) => Err(cannot_follow(error)),
        }
    }

    /// A program about which nothing is known.
    pub fn opaque(&mut self, mut state: State) -> Paths {
        self.touched = true;
        state.print(UNKNOWN);
        state.ends(None)
    }

    /// Count one more level of nesting, which functions, `eval` and wrappers add to the parser's.
    pub fn deeper(
        &mut self,
        state: State,
        work: impl FnOnce(&mut Self, State) -> Result<Paths>,
    ) -> Result<Paths> {
        let held = state.output.as_ref().map_or(0, String::len);
        self.spend(cost::COMMAND + 16 * state.shell.variables.len() + held / 16)?;
        if self.depth >= MAX_DEPTH {
            return Err(TooMuch.into());
        }
        self.depth += 1;
        let paths = work(self, state);
        self.depth -= 1;
        distinct(paths?)
    }

    pub fn run(&mut self, node: &Node, state: State) -> Result<Paths> {
        self.deeper(state, |session, state| session.step(node, state))
    }

    fn step(&mut self, node: &Node, state: State) -> Result<Paths> {
        match node {
            Node::Simple { assignments, words } => self.simple(assignments, words, state),
            Node::Sequence(nodes) => {
                nodes.iter().try_fold(state.ends(Some(true)), |paths, node| {
                    let paths = self.then(paths, |session, state| session.run(node, state))?;
                    let is_tested = matches!(node, Node::Chain(..) | Node::Not(_));
                    let fatal = |it: &State| {
                        it.flow == Flow::Failure && it.shell.stops_on_error && !is_tested
                    };
                    Ok(paths
                        .into_iter()
                        .map(|it| if fatal(&it) { it.with(Flow::Exit(false)) } else { it })
                        .collect())
                })
            }
            Node::Chain(first, rest) => {
                let paths = self.run(first, state)?;
                rest.iter().try_fold(paths, |paths, (on_success, node)| {
                    let (mut ran, others) = self.branch(paths, *on_success, node)?;
                    ran.extend(others);
                    distinct(ran)
                })
            }
            Node::Pipeline(stages) => self.pipeline(stages, state),
            Node::Not(inner) => {
                let flip = |state: State| match state.flow {
                    Flow::Success => state.with(Flow::Failure),
                    Flow::Failure | Flow::Mishap => state.with(Flow::Success),
                    _ => state,
                };
                Ok(self.tested(inner, state)?.into_iter().map(flip).collect())
            }
            Node::Subshell(inner) => {
                self.subshell(state, |session, state| session.run(inner, state))
            }
            Node::Redirected(inner, redirects) => self.redirected(inner, redirects, state),
            Node::If(arms, otherwise) => self.conditional(arms, otherwise.as_deref(), state),
            Node::While { condition, body } => self.repeat(condition, body, state),
            Node::For { name, items, body } => self.each(name, items, body, state),
            Node::Case(subject, arms) => self.case(subject, arms, state),
            Node::Function(name, body) => {
                self.functions.insert(name.clone(), Rc::clone(body));
                Ok(state.ends(Some(true)))
            }
        }
    }

    /// Go on along the paths that are still running, whatever the last command's status.
    pub fn then(
        &mut self,
        paths: Paths,
        mut next: impl FnMut(&mut Self, State) -> Result<Paths>,
    ) -> Result<Paths> {
        let (running, mut ended): (Paths, Paths) =
            paths.into_iter().filter(|it| it.flow != Flow::Mishap).partition(State::is_running);
        for state in distinct(running.into_iter().map(|it| it.with(Flow::Success)).collect())? {
            ended.extend(next(self, state)?);
        }
        distinct(ended)
    }

    /// Run `node` on the paths with the wanted status. Gives its paths, and those left alone.
    fn branch(&mut self, paths: Paths, on_success: bool, node: &Node) -> Result<(Paths, Paths)> {
        let (mut ran, mut others) = (Vec::new(), Vec::new());
        for state in paths {
            match (state.flow, on_success) {
                (Flow::Success, true) | (Flow::Failure, false) => {
                    ran.extend(self.run(node, state)?);
                }
                (Flow::Mishap, false) => {
                    ran.extend(self.run(node, state)?.into_iter().map(|it| it.with(Flow::Mishap)));
                }
                _ => others.push(state),
            }
        }
        Ok((ran, others))
    }

    /// A condition, which `set -e` does not apply to.
    fn tested(&mut self, node: &Node, mut state: State) -> Result<Paths> {
        let stops = std::mem::take(&mut state.shell.stops_on_error);
        let mut paths = self.run(node, state)?;
        for state in &mut paths {
            state.shell.stops_on_error |= stops;
        }
        Ok(paths)
    }

    pub fn subshell(
        &mut self,
        state: State,
        inside: impl FnOnce(&mut Self, State) -> Result<Paths>,
    ) -> Result<Paths> {
        let shell = state.shell.clone();
        let leave = |state: State| {
            let flow = match state.flow {
                Flow::Exit(false) | Flow::Return(false) => Flow::Failure,
                flow @ (Flow::Failure | Flow::Mishap) => flow,
                _ => Flow::Success,
            };
            State { flow, shell: shell.clone(), ..state }
        };
        Ok(inside(self, state)?.into_iter().map(leave).collect())
    }

    fn pipeline(&mut self, stages: &[Node], state: State) -> Result<Paths> {
        let (input, output) = (Rc::clone(&state.input), state.output.clone());
        let mut paths = state.ends(Some(true));
        for (at, stage) in stages.iter().enumerate() {
            paths = self.then(paths, |session, mut state| {
                let listening =
                    if at + 1 == stages.len() { output.clone() } else { Some(String::new()) };
                let printed = std::mem::replace(&mut state.output, listening);
                if at > 0 {
                    state.input = printed.unwrap_or_default().into();
                }
                session.subshell(state, |session, state| session.run(stage, state))
            })?;
        }
        Ok(paths.into_iter().map(|state| State { input: Rc::clone(&input), ..state }).collect())
    }

    fn redirected(
        &mut self,
        inner: &Node,
        redirects: &[Redirect],
        mut state: State,
    ) -> Result<Paths> {
        let (input, output, at_start) =
            (Rc::clone(&state.input), state.output.clone(), state.clone());
        let (mut stdout, mut reads) = (None, false);
        for redirect in redirects {
            match redirect {
                Redirect::Here(text) => {
                    let text = text.get().map_or(&[][..], Vec::as_slice);
                    (state.input, reads) = (self.text(text, &mut state)?.into(), true);
                }
                Redirect::Read(word) => {
                    let path = self.text(word, &mut state)?;
                    (state.input, reads) = (self.content(&state, &path).into(), true);
                }
                Redirect::Write { target, is_stdout, appends } => {
                    let path = self.text(target, &mut state)?;
                    let earlier = if *is_stdout {
                        stdout.replace((path, *appends))
                    } else {
                        Some((path, *appends))
                    };
                    if let Some((path, _)) = earlier {
                        self.write(&state, &path, Edit::unknown())?;
                    }
                }
            }
        }
        if let Some((path, _)) = &stdout {
            state.output = (!path.starts_with("/dev/")).then(String::new);
        }
        let mut paths = self.run(inner, state)?;
        for state in &mut paths {
            if let Some((path, appends)) = &stdout {
                let printed = std::mem::replace(&mut state.output, output.clone());
                if let Some(text) = printed.filter(|_| state.flow != Flow::Mishap) {
                    self.write(
                        &at_start,
                        path,
                        if *appends { Edit::Append(text) } else { Edit::Write(text) },
                    )?;
                }
            }
            if reads {
                state.input = Rc::clone(&input);
            }
        }
        Ok(paths)
    }

    fn conditional(
        &mut self,
        arms: &[(Node, Node)],
        otherwise: Option<&Node>,
        state: State,
    ) -> Result<Paths> {
        let (mut done, mut open) = (Vec::new(), vec![state.with(Flow::Failure)]);
        let is_open = |state: &State| matches!(state.flow, Flow::Failure | Flow::Mishap);
        for (condition, body) in arms {
            let mut tested = Vec::new();
            for state in open {
                tested.extend(self.tested(condition, state)?);
            }
            let (ran, others) = self.branch(distinct(tested)?, true, body)?;
            let ended: Paths;
            (open, ended) = others.into_iter().partition(is_open);
            done.extend(ran.into_iter().chain(ended));
        }
        done.extend(self.branch(open, false, otherwise.unwrap_or(&Node::Sequence(Vec::new())))?.0);
        Ok(done)
    }

    fn repeat(&mut self, condition: &Node, body: &Node, state: State) -> Result<Paths> {
        let (mut done, mut open, mut forks) = (Vec::new(), state.ends(Some(true)), 0);
        for _ in 0..MAX_TURNS {
            let before = open.clone();
            let tested = self.then(open, |session, state| session.tested(condition, state))?;
            let (ran, others) = self.branch(tested, true, body)?;
            let left = done.len();
            done.extend(
                others
                    .into_iter()
                    .map(|it| if it.is_running() { it.with(Flow::Success) } else { it }),
            );
            open = next_turn(ran, &mut done);
            open.retain(|state| !before.contains(state));
            // Where the number of turns is unknown, two show what one turn does to the next.
            forks += usize::from(done.len() > left);
            if open.is_empty() || forks == 2 {
                break;
            }
        }
        // A loop that seems endless may be left in a way that the model does not see.
        done.extend(open);
        Ok(done)
    }

    fn each(&mut self, name: &str, items: &[Word], body: &Node, mut state: State) -> Result<Paths> {
        let mut items: Vec<String> = self
            .fields(items, &mut state)?
            .into_iter()
            .flat_map(|item| listed(&state, item))
            .collect();
        if items.len() > MAX_TURNS {
            items = vec![UNKNOWN.to_owned()];
        }
        let (mut done, mut open) = (Vec::new(), state.ends(Some(true)));
        for item in items {
            let ran = self.then(open, |session, mut state| {
                state.set(name, &item);
                session.run(body, state)
            })?;
            open = next_turn(ran, &mut done);
        }
        done.extend(open);
        Ok(done)
    }

    fn case(&mut self, subject: &Word, arms: &[Arm], mut state: State) -> Result<Paths> {
        let subject = self.text(subject, &mut state)?;
        let (mut done, mut is_settled) = (Vec::new(), false);
        let mut falling = Vec::new();
        for arm in arms {
            let mut entering = std::mem::take(&mut falling);
            for pattern in &arm.patterns {
                let pattern = self.text(pattern, &mut state)?;
                let is_sure =
                    pattern == "*" || (is_known(&subject) && !pattern.contains(['\0', '[', '(']));
                if !is_settled && (!is_sure || wildcard(&pattern, &subject)) {
                    entering.push(state.clone().with(Flow::Success));
                    is_settled = is_sure && !arm.goes_on;
                }
            }
            let ran = self.then(entering, |session, state| session.run(&arm.body, state))?;
            if arm.goes_on {
                falling.clone_from(&ran);
            }
            done.extend(ran);
        }
        done.extend((!is_settled).then(|| state.with(Flow::Success)));
        Ok(done)
    }

    fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        mut state: State,
    ) -> Result<Paths> {
        let words = self.fields(words, &mut state)?;
        let mut before = Vec::new();
        for Assignment { name, appends, value } in assignments {
            let old = state.shell.variables.get(name).cloned();
            let kept = old.iter().filter(|_| *appends).flat_map(|it| it.iter().cloned());
            let values: Vec<String> = match value {
                Assigned::One(word) => {
                    vec![kept.collect::<String>() + &self.text(word, &mut state)?]
                }
                Assigned::List(items) => kept.chain(self.fields(items, &mut state)?).collect(),
            };
            self.spend(values.iter().map(|it| it.len() + 16).sum())?;
            state.shell.variables.insert(name.clone(), values.into());
            before.push((name, old));
        }
        if words.first().is_none_or(|name| is_among(name, "export local declare readonly typeset"))
        {
            // What a declaration is given in quotes reaches it as a plain word.
            for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
                state.set(name, value);
            }
            return Ok(state.likely());
        }
        let mut paths = match self.functions.get(&words[0]).cloned() {
            Some(body) => {
                self.with_arguments(&words[1..], state, |session, state| session.run(&body, state))?
            }
            None => self.program(&words, state)?,
        };
        for state in &mut paths {
            for (name, old) in before.iter().rev() {
                match old {
                    Some(old) => state.shell.variables.insert((*name).clone(), Rc::clone(old)),
                    None => state.shell.variables.remove(*name),
                };
            }
        }
        Ok(paths)
    }

    /// Run a function or a script with its own `$1`, `$2` and so on.
    pub fn with_arguments(
        &mut self,
        arguments: &[String],
        mut state: State,
        body: impl FnOnce(&mut Self, State) -> Result<Paths>,
    ) -> Result<Paths> {
        let outer = state.shell.variables.insert("@".to_owned(), arguments.into());
        let mut paths = body(self, state)?;
        for state in &mut paths {
            state.shell.variables.remove("@");
            state.shell.variables.extend(outer.clone().map(|outer| ("@".to_owned(), outer)));
            if let Flow::Return(succeeded) = state.flow {
                state.flow = if succeeded { Flow::Success } else { Flow::Failure };
            }
        }
        Ok(paths)
    }
}

/// The files that an item of a loop stands for, or else the item.
fn listed(state: &State, item: String) -> Vec<String> {
    let folder = &state.shell.folder;
    let files = if item.contains('*') && !state.shell.is_lost {
        matches(&folder.join(&item))
    } else {
        Vec::new()
    };
    let name =
        |file: &PathBuf| file.strip_prefix(folder).unwrap_or(file).to_string_lossy().into_owned();
    let files = files.iter().filter(|file| file.is_dir() || !item.ends_with('/'));
    Some(files.map(name).collect::<Vec<_>>())
        .filter(|names| (1..=MAX_TURNS).contains(&names.len()))
        .unwrap_or_else(|| vec![item])
}

/// The paths that go round a loop again. Those that leave it are added to `done`.
fn next_turn(ran: Paths, done: &mut Paths) -> Paths {
    let mut again = Vec::new();
    for state in ran {
        match state.flow {
            Flow::Mishap => {}
            Flow::Break => done.push(state.with(Flow::Success)),
            Flow::Return(_) | Flow::Exit(_) => done.push(state),
            Flow::Success | Flow::Failure | Flow::Continue => again.push(state.with(Flow::Success)),
        }
    }
    again
}

/// Whether text that does not parse could hold a gated action.
fn could_matter(text: &str) -> bool {
    const VERBS: &str = "push merge pull rebase reset cherry-pick am branch checkout switch fetch update-ref \
        symbolic-ref send-pack config commit api release pr mr";
    let text = text.replace(['\'', '"', '\\'], "").to_lowercase();
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
    let has = |list| words.iter().any(|word| is_among(word, list));
    (has("git gh glab") && has(VERBS))
        || has("publish upload landgate hooks pre-push claude codex cursor gemini")
}
