"""The Bot API methods that the gateway calls."""

import re

from .messages import BOT, Draft, file_wire
from .rules import ApiError, check_keyboard, check_text, read_rich, require

UPLOADS = {"document": "document", "photo": "image", "audio": "audio", "video": "video"}


def get_me(telegram, params):
    return BOT | {"can_join_groups": True, "can_read_all_group_messages": not telegram.privacy}


def get_webhook(telegram, params):
    return {"url": telegram.webhook, "has_custom_certificate": False, "pending_update_count": 0}


def delete_webhook(telegram, params):
    telegram.webhook = ""
    if params.get("drop_pending_updates") == "true":
        telegram.updates.pending.clear()
    return True


def set_commands(telegram, params):
    language = params.get("language_code", "")
    require(re.fullmatch("([a-z]{2})?", language), "invalid language code specified")
    require(len(params["commands"]) <= 100, "BOT_COMMANDS_TOO_MUCH")
    for item in params["commands"]:
        require(re.fullmatch("[a-z0-9_]{1,32}", item["command"]), "BOT_COMMAND_INVALID")
        require(1 <= len(item["description"].strip()) <= 256, "BOT_COMMAND_DESCRIPTION_INVALID")
    telegram.commands[language] = {c["command"]: c["description"] for c in params["commands"]}
    return True


def send_message(telegram, params):
    chat = _chat(telegram, params)
    return chat.post(BOT, reply_to=_reply_to(chat, params), **_content(params)).wire()


def edit_message(telegram, params):
    message = _find(_chat(telegram, params), params["message_id"])
    require(message, "message to edit not found")
    require(message.from_bot, "message can't be edited")
    require(not message.file, "there is no text in the message to edit")
    content = _content(params)
    changed = any(getattr(message, name) != value for name, value in content.items())
    require(changed, "message is not modified")
    message.chat.revise(message, **content)
    return message.wire()


def send_document(telegram, params):
    chat = _chat(telegram, params)
    file = telegram.files.get(next(params[field] for field in UPLOADS if field in params))
    require(file, "wrong file identifier/HTTP URL specified")
    require(file.data, "file must be non-empty")
    require(file.kind != "image" or len(file.data) <= 10 << 20, "photo is too big")
    if len(file.data) > 50 << 20:
        raise ApiError("Request Entity Too Large", 413)
    text, entities = params.get("caption", ""), params.get("caption_entities", [])
    check_text(text, entities, limit=1024)
    fields = {"text": text, "entities": entities, "keyboard": _keyboard(params)}
    return chat.post(BOT, file=file, reply_to=_reply_to(chat, params), **fields).wire()


def send_draft(telegram, params):
    chat = _chat(telegram, params)
    require(chat.kind == "private", "TEXTDRAFT_PEER_INVALID: drafts need a private chat")
    require(int(params["draft_id"]), "draft_id must be non-zero")
    text, entities = params.get("text", ""), params.get("entities", [])
    check_text(text, entities)
    if "rich_message" in params:
        text = read_rich(params["rich_message"]["blocks"])
    can_stop = params.get("can_stop") == "true"
    chat.drafts.append(Draft(int(params["draft_id"]), text, entities, can_stop))
    chat.notify()
    return True


def send_action(telegram, params):
    known = r"typing|choose_sticker|find_location|(upload|record)_\w+"
    require(re.fullmatch(known, params["action"]), "wrong parameter action in request")
    _chat(telegram, params).actions.append(params["action"])
    return True


def answer_press(telegram, params):
    require(len(params.get("text", "")) <= 200, "MESSAGE_TOO_LONG")
    toast = telegram.presses.pop(params["callback_query_id"], None)
    require(toast, "query is too old and response timeout expired or query ID is invalid")
    if not toast.cancelled():
        toast.set_result(params.get("text", ""))
    return True


def get_chat(telegram, params):
    chat = telegram.chats.get(int(params["chat_id"]))
    telegram.expect_refusal("getChat: Bad Request: chat not found")  # only asking can tell
    require(chat and not chat.forbidden, "chat not found")
    return chat.wire()


def get_file(telegram, params):
    file = telegram.files.get(params["file_id"])
    require(file, "invalid file_id")
    require(len(file.data) <= 20 << 20, "file is too big")
    return file_wire(file) | {"file_path": f"documents/{file.id}"}


METHODS = {
    "getMe": get_me,
    "getWebhookInfo": get_webhook,
    "deleteWebhook": delete_webhook,
    "setMyCommands": set_commands,
    "sendMessage": send_message,
    "sendRichMessage": send_message,
    "editMessageText": edit_message,
    **{f"send{field.title()}": send_document for field in UPLOADS},
    "sendMessageDraft": send_draft,
    "sendRichMessageDraft": send_draft,
    "sendChatAction": send_action,
    "answerCallbackQuery": answer_press,
    "getChat": get_chat,
    "getFile": get_file,
}


def _chat(telegram, params):
    chat = telegram.chats.get(chat_id := int(params["chat_id"]))
    require(chat, "chat not found")
    if chat.id != chat_id:
        raise ApiError("group chat was upgraded to a supergroup chat", migrate_to_chat_id=chat.id)
    if chat.forbidden:
        raise ApiError(chat.forbidden, 403)
    if thread := int(params.get("message_thread_id", 0)):
        require(thread in chat.topics, "message thread not found")
        return chat.topics[thread]
    return chat


def _find(chat, message_id):
    message = chat.root.by_id.get(int(message_id))
    return message if message and not message.deleted else None


def _reply_to(chat, params):
    if not (reply := params.get("reply_parameters")):
        return None
    message = _find(chat, reply["message_id"])
    require(message or reply.get("allow_sending_without_reply"), "message to be replied not found")
    return message


def _keyboard(params):
    rows = params.get("reply_markup", {}).get("inline_keyboard", [])
    check_keyboard(rows)
    return rows


def _content(params):
    text, entities, blocks = params.get("text", ""), params.get("entities", []), []
    if "rich_message" in params:
        require(not text and not entities, "a message is either text or rich")
        blocks = params["rich_message"]["blocks"]
        text = read_rich(blocks)
    else:
        check_text(text, entities)
    require(text.strip(), "message text is empty")
    return {"text": text, "entities": entities, "blocks": blocks, "keyboard": _keyboard(params)}
