package mockmodel

import (
	"encoding/json"
	"maps"
	"time"
)

// with returns a copy of base with some fields changed.
func with(base, changes object) object {
	merged := maps.Clone(base)
	maps.Copy(merged, changes)
	return merged
}

// Anthropic Messages.

func emptyMessage(model string) object {
	return object{
		"id": newID("msg"), "type": "message", "role": "assistant", "model": model,
		"content": []object{}, "stop_reason": nil, "usage": object{"input_tokens": 10, "output_tokens": 1},
	}
}

func contentBlock(r reply) (block object, stopReason string) {
	if r.tool == "" {
		return object{"type": "text", "text": r.text}, "end_turn"
	}
	return object{"type": "tool_use", "id": newID("toolu"), "name": r.tool, "input": json.RawMessage(r.text)}, "tool_use"
}

func wholeMessage(model string, r reply) object {
	block, stopReason := contentBlock(r)
	return with(emptyMessage(model), object{"content": []object{block}, "stop_reason": stopReason})
}

func messageEvents(model string, r reply) []object {
	block, stopReason := contentBlock(r)
	blank := object{"text": ""}
	delta := object{"type": "text_delta", "text": r.text}
	if r.tool != "" {
		blank = object{"input": object{}}
		delta = object{"type": "input_json_delta", "partial_json": r.text}
	}
	return []object{
		{"type": "message_start", "message": emptyMessage(model)},
		{"type": "content_block_start", "index": 0, "content_block": with(block, blank)},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stopReason}, "usage": object{"output_tokens": 5}},
		{"type": "message_stop"},
	}
}

// OpenAI Responses.

func outputItem(r reply) object {
	switch {
	case r.tool == "":
		content := []object{{"type": "output_text", "text": r.text, "annotations": []object{}}}
		return object{"type": "message", "id": newID("msg"), "role": "assistant", "content": content}
	case r.freeform:
		return object{"type": "custom_tool_call", "id": newID("ctc"), "call_id": newID("call"), "name": r.tool, "input": r.text}
	default:
		return object{"type": "function_call", "id": newID("fc"), "call_id": newID("call"), "name": r.tool, "arguments": r.text}
	}
}

func responseEvents(model string, r reply) []object {
	response := object{"id": newID("resp"), "created_at": time.Now().Unix(), "model": model}
	output := outputItem(r)
	added := object{"type": "response.output_item.added", "output_index": 0, "item": output}
	events := []object{{"type": "response.created", "response": response}, added}
	if r.tool == "" {
		added["item"] = with(output, object{"content": []object{}})
		events = append(events, object{
			"type": "response.output_text.delta", "item_id": output["id"], "output_index": 0, "content_index": 0, "delta": r.text,
		})
	}
	usage := object{"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
	return append(events,
		object{"type": "response.output_item.done", "output_index": 0, "item": with(output, object{"status": "completed"})},
		object{"type": "response.completed", "response": with(response, object{"usage": usage})},
	)
}
