//go:build ruleguard

// Package gorules has boxenv's own lint rules, which golangci-lint runs through gocritic's ruleguard.
// After a change here, run `golangci-lint cache clean`.
package gorules

import "github.com/quasilyte/go-ruleguard/dsl"

// Go evaluates every argument before the call. So cmp.Or(write(), rename()) reads as if it stopped at the first
// error, and renames after a failed write. Over variables it is no better: the first error has then been passed over
// while the second arose.
func firstOfErrors(m dsl.Matcher) {
	m.Match(`cmp.Or($first, $*_)`).
		Where(m["$$"].Type.Implements(`error`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`cmp.Or does not stop at the first error; check each error where it arises`)
	m.Match(`cmp.Or($list...)`).
		Where(m["$$"].Type.Implements(`error`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`cmp.Or does not stop at the first error; check each error where it arises`)
}

// The same goes for errors.Join. A step that has to run after a failure, such as a Close, gets a statement of its
// own. An argument that only makes a new error is fine.
func stepInJoin(m dsl.Matcher) {
	// A pattern binds a name only once, so each position has its own.
	m.Match(
		`errors.Join($_, $step, $*_)`,
		`errors.Join($_, $_, $step, $*_)`,
		`errors.Join($_, $_, $_, $step, $*_)`,
	).
		Where(m["step"].Contains(`$_($*_)`) && !m["step"].Text.Matches(`^(errors\.New|fmt\.Errorf)\(`) &&
			!m.File().Name.Matches(`_test\.go$`)).
		At(m["step"]).
		Report(`this runs even if an earlier argument is an error; make it a statement of its own`)
	m.Match(`errors.Join($_, $_, $_, $_, $*rest)`).
		Where(m["rest"].Contains(`$_($*_)`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`a call here runs even if an earlier argument is an error; make it a statement of its own`)
}

// The linter forbidigo refuses the functions that start a program. These are the ways round it, which it cannot see.
func pastTheBoundary(m dsl.Matcher) {
	m.Match(`exec.Cmd{$*_}`, `new(exec.Cmd)`, `var $_ exec.Cmd`).
		Where(!m.File().PkgPath.Matches(`^boxenv/internal/host$`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`start a program on the host with host.Command`)
	m.Match(`os.MkdirTemp("", $_)`, `os.CreateTemp("", $_)`).
		Where(!m.File().PkgPath.Matches(`^boxenv/internal/guest`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`TMPDIR may lead into a project; use boundary.MakeTemp`)
}

// An action in front of a condition is easy to read past. Declaring what the condition tests is fine.
func actionInCondition(m dsl.Matcher) {
	m.Match(
		`if $_($*_); $_ { $*_ }`,
		`if $_($*_); $_ { $*_ } else { $*_ }`,
		`if $*_ = $*_; $_ { $*_ }`,
		`if $*_ = $*_; $_ { $*_ } else { $*_ }`,
	).Report(`give this action a statement of its own, before the if`)
}

func mapForIf(m dsl.Matcher) {
	m.Match(`map[bool]$_`).Report(`use an if`)
}

// The words of an error are for people, and may change.
func decisionByWording(m dsl.Matcher) {
	m.Match(
		`strings.Contains($err.Error(), $_)`,
		`strings.HasPrefix($err.Error(), $_)`,
		`strings.HasSuffix($err.Error(), $_)`,
		`$err.Error() == $_`,
	).
		Where(m["err"].Type.Implements(`error`) && !m.File().Name.Matches(`_test\.go$`)).
		Report(`tell errors apart with errors.Is or errors.As`)
}
