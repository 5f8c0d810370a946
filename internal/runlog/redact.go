package runlog

import "strings"

// maxTextSize limits each text of an event, since a box chooses some of them.
const maxTextSize = 4096

// Conceal keeps a secret out of the log. Call it before the first Add.
func (l *Log) Conceal(secret string) { l.secrets = append(l.secrets, lowerASCII(secret)) }

// Redact takes the secrets out of a text, and cuts it to maxTextSize. It ignores case, because a box may put a key
// into a host's name.
func (l *Log) Redact(text string) string {
	for _, secret := range l.secrets {
		for {
			at := strings.Index(lowerASCII(text), secret)
			if at < 0 {
				break
			}
			text = text[:at] + "…" + text[at+len(secret):]
		}
	}
	return text[:min(len(text), maxTextSize)]
}

// redactEvent redacts each field in whose text a box or a command line can have a say.
func (l *Log) redactEvent(e *Event) {
	fields := []*string{
		&e.Command, &e.Branch, &e.Gate, &e.Subject, &e.Host, &e.Program, &e.Path, &e.Reason, &e.Fix, &e.Changed,
		&e.DenyRule, &e.AskedHost,
	}
	for _, field := range fields {
		*field = l.Redact(*field)
	}
}

// lowerASCII is like strings.ToLower, but keeps every byte in its place, so an index in the result fits the text.
func lowerASCII(text string) string {
	data := []byte(text)
	for i, b := range data {
		if 'A' <= b && b <= 'Z' {
			data[i] += 'a' - 'A'
		}
	}
	return string(data)
}
