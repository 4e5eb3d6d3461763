DROP TABLE `<Table>`
