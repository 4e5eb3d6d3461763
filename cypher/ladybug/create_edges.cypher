CREATE REL TABLE `<TYPE>`(<columns>)
