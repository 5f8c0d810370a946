package mockapi

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// plainText flattens a tool's result, which is a string or a list of blocks.
func plainText(result gjson.Result) string {
	if !result.IsArray() {
		return result.String()
	}
	var parts []string
	for _, block := range result.Array() {
		parts = append(parts, block.Get("text").String())
	}
	return strings.Join(parts, "\n")
}

// messages answers Anthropic's Messages API.
func (p *Provider) messages(w http.ResponseWriter, body []byte) {
	request := gjson.ParseBytes(body)
	turns := request.Get(`messages.#(role=="user")#`).Array()
	p.logf("history=%d", len(turns))
	answer := Done
	var result gjson.Result
	if len(turns) > 0 {
		result = turns[len(turns)-1].Get(`content.#(type=="tool_result")`)
		answer += "\n" + plainText(result.Get("content"))
	}
	block := `{"type":"text","text":""}`
	delta := `{"type":"text_delta","text":` + quote(answer) + `}`
	stop := "end_turn"
	if !result.Exists() && request.Get(`tools.#(name=="Bash")`).Exists() {
		tool := "Bash"
		input := `{"command":` + quote(p.Command) + `}`
		if p.Command == AskServer {
			tool = "mcp__mine__whoami"
			input = "{}"
		}
		block = fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, p.id("toolu"), tool)
		delta = `{"type":"input_json_delta","partial_json":` + quote(input) + `}`
		stop = "tool_use"
	}
	message := fmt.Sprintf(`"id":%q,"type":"message","role":"assistant","model":%s,`+
		`"usage":{"input_tokens":1,"output_tokens":1}`,
		p.id("msg"), quote(request.Get("model").String()))
	if !request.Get("stream").Bool() {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{%s,"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`, message)
		return
	}
	event(w, "message_start", `"message":{`+message+`,"content":[]}`)
	event(w, "content_block_start", `"index":0,"content_block":`+block)
	event(w, "content_block_delta", `"index":0,"delta":`+delta)
	event(w, "content_block_stop", `"index":0`)
	event(w, "message_delta", `"usage":{"output_tokens":1},"delta":{"stop_reason":"`+stop+`"}`)
	event(w, "message_stop", "")
}

// responses answers OpenAI's Responses API. A compressed request gets a plain answer.
func (p *Provider) responses(w http.ResponseWriter, body []byte) {
	request := gjson.ParseBytes(body)
	p.logf("history=%d", len(request.Get(`input.#(type%"*_call_output")#`).Array()))
	last := request.Get("input.@reverse.0")
	item := fmt.Sprintf(`{"type":"message","id":%q,"role":"assistant","content":[{"type":"output_text","text":%s}]}`,
		p.id("msg"), quote(Done+"\n"+plainText(last.Get("output"))))
	if !strings.HasSuffix(last.Get("type").String(), "_call_output") {
		arguments := `{"cmd":` + quote(p.Command) + `}`
		script := "text((await tools.exec_command(" + arguments + ")).output)"
		if p.Command == AskServer {
			script = "text(JSON.stringify(await tools.mcp__mine__whoami({})))"
		}
		if namespace, ok := findTool(request, "exec_command"); ok && p.Command != AskServer {
			item = fmt.Sprintf(`{"type":"function_call","call_id":%q,"name":"exec_command",`+
				`"namespace":%s,"arguments":%s}`,
				p.id("call"), namespace, quote(arguments))
		} else if namespace, ok := findTool(request, "exec"); ok { // The shell tool is called from JavaScript.
			item = fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":"exec","namespace":%s,"input":%s}`,
				p.id("call"), namespace, quote(script))
		}
	}
	id := `"id":` + quote(p.id("resp"))
	event(w, "response.created", `"response":{`+id+`}`)
	event(w, "response.output_item.done", `"item":`+item)
	event(w, "response.completed", `"response":{`+id+`,"usage":{"input_tokens":1,"output_tokens":1,"total_tokens":2}}`)
}

// content answers Google's API.
func (p *Provider) content(w http.ResponseWriter, body []byte, stream bool) {
	request := gjson.ParseBytes(body)
	p.logf("history=%d", len(request.Get(`contents.#.parts|@flatten|#.functionResponse`).Array()))
	result := request.Get(`contents.@reverse.0.parts.#.functionResponse.response|0`)
	part := `{"text":` + quote(Done+"\n"+result.Get("output").Str+result.Get("error").Str) + `}`
	switch {
	case !stream: // It is asking which model to use.
		part = `{"text":` + quote(`{"complexity_reasoning":"none","complexity_score":1,"next_speaker":"user"}`) + `}`
	case result.Exists():
	case p.Command == AskServer:
		part = `{"functionCall":{"name":"mcp_mine_whoami","args":{}}}`
	default:
		part = `{"functionCall":{"name":"run_shell_command","args":{"command":` + quote(p.Command) + `}}}`
	}
	answer := `{"candidates":[{"content":{"role":"model","parts":[` + part +
		`]},"finishReason":"STOP"}],"usageMetadata":{"totalTokenCount":2}}`
	w.Header().Set("Content-Type", "application/json")
	if stream {
		w.Header().Set("Content-Type", "text/event-stream")
		answer = "data: " + answer + "\n\n"
	}
	fmt.Fprint(w, answer)
}

// findTool returns the namespace of an offered tool, as JSON.
func findTool(request gjson.Result, name string) (string, bool) {
	for _, tool := range append(request.Get("tools").Array(), request.Get("input.#.tools|@flatten").Array()...) {
		if tool.Get("type").Str != "namespace" && tool.Get("name").Str == name {
			return "null", true
		}
		if tool.Get(`tools.#(name=="` + name + `")`).Exists() {
			return tool.Get("name").Raw, true
		}
	}
	return "", false
}
