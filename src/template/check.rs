//! Refuses unknown functions and variables when a template is parsed, even in a branch that seldom runs.

use gotmpl::parse::{Expr, ListNode, Node, PipeNode};

use super::{at_line, functions};
use crate::model::Invalid;

pub fn names(body: &ListNode) -> Result<(), Invalid> {
    Scope(vec!["$"]).list(body)
}

/// The variables that are declared at a point.
struct Scope<'t>(Vec<&'t str>);

impl<'t> Scope<'t> {
    fn list(&mut self, list: &'t ListNode) -> Result<(), Invalid> {
        let outer = self.0.len();
        list.nodes.iter().try_for_each(|node| self.node(node))?;
        self.0.truncate(outer);
        Ok(())
    }

    fn node(&mut self, node: &'t Node) -> Result<(), Invalid> {
        match node {
            Node::List(list) => self.list(list),
            Node::Action(action) => self.pipe(&action.pipe),
            Node::Template(call) => call.pipe.iter().try_for_each(|pipe| self.pipe(pipe)),
            Node::If(branch) | Node::With(branch) | Node::Range(branch) => {
                let outer = self.0.len();
                self.pipe(&branch.pipe)?;
                [&branch.body].into_iter().chain(&branch.else_body).try_for_each(|body| self.list(body))?;
                self.0.truncate(outer);
                Ok(())
            }
            Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(()),
        }
    }

    fn pipe(&mut self, pipe: &'t PipeNode) -> Result<(), Invalid> {
        pipe.commands.iter().flat_map(|command| &command.args).try_for_each(|term| self.term(term))?;
        if pipe.is_assign {
            return pipe.decl.iter().try_for_each(|name| self.declared(name, pipe.pos.line));
        }
        self.0.extend(pipe.decl.iter().map(|name| name.as_str()));
        Ok(())
    }

    fn term(&mut self, term: &'t Expr) -> Result<(), Invalid> {
        match term {
            Expr::Identifier(pos, name) => functions::find(name).map(drop).map_err(|fault| at_line(pos.line, &fault)),
            Expr::Variable(pos, name, _) => self.declared(name, pos.line),
            Expr::Pipe(_, pipe) => self.pipe(pipe),
            Expr::Chain(_, inner, _) => self.term(inner),
            _ => Ok(()),
        }
    }

    fn declared(&self, name: &str, line: usize) -> Result<(), Invalid> {
        if self.0.contains(&name) { Ok(()) } else { Err(at_line(line, &format!("undefined variable {name}"))) }
    }
}
