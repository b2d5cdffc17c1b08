"""Names for zones that the tz database lacks. Ambiguous ones (CST, IST) are left out."""

ZONE_NAMES = {
    "UTC": "utc,gmt,z,zulu,协调世界时",
    "Asia/Shanghai": (
        "china,prc,beijing,peking,shenzhen,guangzhou,hangzhou,chengdu,chongqing,wuhan,nanjing,"
        "tianjin,xian,中国,中國,中国大陆,国内,北京,上海,天津,重庆,广州,深圳,杭州,南京,苏州,成都,武汉,"
        "西安,长沙,郑州,济南,青岛,合肥,福州,厦门,南昌,昆明,贵阳,南宁,海口,沈阳,大连,长春,哈尔滨,"
        "石家庄,太原,兰州,西宁,银川,呼和浩特,拉萨,宁波,无锡,东莞,佛山,珠海"
    ),
    "Asia/Hong_Kong": "hk,hkt,hongkong,香港",
    "Asia/Macau": "macao,澳门,澳門",
    "Asia/Taipei": "台北,臺北,台湾,台灣",
    "Asia/Tokyo": "jst,osaka,kyoto,日本,东京,東京,大阪",
    "Asia/Seoul": "kst,korea,south korea,busan,韩国,首尔",
    "Asia/Singapore": "sgt,新加坡",
    "Asia/Kuala_Lumpur": "malaysia,马来西亚,吉隆坡",
    "Asia/Bangkok": "泰国,曼谷",
    "Asia/Ho_Chi_Minh": "saigon,hanoi,ho chi minh city,越南,河内",
    "Asia/Jakarta": "雅加达",
    "Asia/Manila": "菲律宾,马尼拉",
    "Asia/Kolkata": (
        "calcutta,delhi,new delhi,mumbai,bombay,bangalore,bengaluru,chennai,pune,印度,新德里,孟买"
    ),
    "Asia/Karachi": "islamabad,lahore",
    "Asia/Dubai": "uae,abu dhabi,迪拜",
    "Asia/Jerusalem": "tel aviv",
    "Europe/London": (
        "uk,britain,great britain,england,scotland,wales,bst,edinburgh,manchester,英国,伦敦"
    ),
    "Europe/Paris": "cet,cest,central european,lyon,marseille,法国,巴黎",
    "Europe/Berlin": (
        "germany,deutschland,munich,münchen,hamburg,frankfurt,cologne,köln,德国,柏林,慕尼黑"
    ),
    "Europe/Madrid": "spain,españa,barcelona,西班牙,马德里",
    "Europe/Lisbon": "portugal,lisboa,porto",
    "Europe/Rome": "roma,milan,milano,意大利,罗马",
    "Europe/Amsterdam": "holland,rotterdam,荷兰,阿姆斯特丹",
    "Europe/Zurich": "geneva,genève,bern,瑞士",
    "Europe/Vienna": "wien",
    "Europe/Warsaw": "warszawa,kraków",
    "Europe/Athens": "eet,eest",
    "Europe/Kyiv": "kiev,ukraine",
    "Europe/Istanbul": "ankara,türkiye",
    "Europe/Moscow": "msk,saint petersburg,москва,莫斯科",
    "Africa/Johannesburg": "cape town",
    "America/New_York": (
        "et,est,edt,eastern,us eastern,nyc,ny,new york city,boston,washington dc,philadelphia,"
        "atlanta,miami,美东,美国东部,纽约,波士顿"
    ),
    "America/Chicago": "ct,central,us central,dallas,houston,austin,minneapolis,芝加哥",
    "America/Denver": "mt,mdt,mountain,us mountain,salt lake city,丹佛",
    "America/Los_Angeles": (
        "pt,pst,pdt,pacific,us pacific,la,sf,california,san francisco,san diego,seattle,las vegas,"
        "美西,美国西部,洛杉矶,旧金山,西雅图"
    ),
    "America/Toronto": "montreal,ottawa,多伦多",
    "America/Vancouver": "温哥华",
    "America/Edmonton": "calgary",
    "America/Sao_Paulo": "rio,rio de janeiro,brasilia,圣保罗",
    "America/Argentina/Buenos_Aires": "argentina",
    "Pacific/Honolulu": "hawaii,hst,夏威夷",
    "Australia/Sydney": "aedt,canberra,悉尼",
    "Australia/Melbourne": "墨尔本",
    "Pacific/Auckland": "new zealand,nz,nzst,nzdt,wellington,新西兰,奥克兰",
}
