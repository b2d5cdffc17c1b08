"""The labelled questions, and generated memories among which their answers are hidden."""

import random
from pathlib import Path
from typing import NamedTuple

from gateway.store import memories

_PEOPLE = "Adam Bianca Carlos Daria Emil Freya Goran Hilde Ivan Julia Kenji Lena Marco Nadia Oscar"
_SURNAMES = "Smith Jansen Silva Meyer Rossi Novak Khan Dubois Larsen Costa Evans Bakker"
_MONTHS = "January February March April May June July August September October November December"
_CITIES = "Berlin Madrid Lisbon Oslo Vienna Dublin Prague Rotterdam Lyon Milan Leeds Porto"
_THINGS = "coffee tennis jazz novels gardening cycling chess sushi films hiking wine pottery"
_JOBS = "teacher nurse lawyer designer driver chef manager doctor engineer pilot"
_PAPERS = "report budget contract invoice survey permit proposal estimate review"
_ENGLISH = (
    "{who} works as a {job} in {city}.",
    "{who} likes {thing} and dislikes {other}.",
    "{who}'s birthday is on {day} {month}.",
    "Met {who} in {city} in {month} {year}.",
    "The {paper} for {who} is due on {day} {month} {year}.",
    "{who} recommended a book about {thing}.",
    "Talked about {thing} with a {job} from {city}.",
    "The {city} office wants the {paper} by {day} {month}.",
)
_CHINESE = (
    "{谁}在{城市}当{职业}。",
    "{谁}喜欢{爱好}。",
    "{谁}的生日是{number}月{day}日。",
    "{year}年{number}月在{城市}见过{谁}。",
    "{谁}推荐了一本关于{爱好}的书。",
)


class Question(NamedTuple):
    kind: str
    tuning: bool
    text: str
    answer: str


def write(tx, peer, texts):
    """Each is given an age of up to two years, so that time decay works against the answers too."""
    now, chance = tx.now, random.Random(peer)
    for text in texts:
        tx.now = now - chance.uniform(0, 730 * 86400)
        memories.add(tx, memories.own(peer), peer, 0, text)
    tx.now = now


def questions():
    found, kind, count = [], "", 0
    for line in Path(__file__).with_name("questions.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind, count = line.strip("[]"), 0
        elif line and not line.startswith("#"):
            count += 1
            found.append(Question(kind, count % 5 == 0, *line.split(" | ")))
    return found


def fillers(count, seed=1):
    """All different. A quarter are Chinese, and they share names, dates and topics."""
    chance, made = random.Random(seed), {}

    def pick(words):
        return chance.choice(words.split())

    while len(made) < count:
        template = chance.choice(_CHINESE if len(made) % 4 == 0 else _ENGLISH)
        text = template.format(
            who=f"{pick(_PEOPLE)} {pick(_SURNAMES)}",
            job=pick(_JOBS),
            city=pick(_CITIES),
            thing=pick(_THINGS),
            other=pick(_THINGS),
            paper=pick(_PAPERS),
            day=chance.randint(1, 28),
            month=pick(_MONTHS),
            number=chance.randint(1, 12),
            year=chance.randint(2010, 2029),
            谁=chance.choice("王李张刘陈杨黄赵吴周")
            + pick("芳 强 静 军 丽华 志明 海燕 晓峰 婷 勇"),
            城市=pick("北京 上海 广州 深圳 成都 杭州 武汉 南京"),
            职业=pick("老师 护士 律师 司机 厨师 经理 医生"),
            爱好=pick("喝茶 跑步 唱歌 旅游 做菜 摄影 钓鱼 看电影"),
        )
        made[text] = None
    return list(made)
